// Lookups in a table of rows, and their gradients.
#include "src/rules/legal.h"

namespace atguard::legal {
namespace {

void demand_rows(Demands& demands) {
  const bool named_weight = demands.call.find("weight") != nullptr;
  const Name table = named_weight ? Name{"weight"} : Name{"self"};
  const Tensor& weight = demands.call.tensor(table);
  if (weight.dim() == 0) return;
  if (Check* check = demands.integers("indices", below(Meaning::Row, weight.size(0), 0), table)) {
    check->table_name = "weight";
  }
}

void demand_gradient_rows(Demands& demands) {
  const int64_t count = demands.call.number("num_weights");
  Limit limit = below(Meaning::Row, count, 0);
  limit.range.exempt = demands.call.number("padding_idx");
  limit.range.exempts = limit.range.exempt >= count;
  demands.integers("indices", limit, "weight");
}

void demand_bags(Demands& demands) {
  constexpr int64_t kMaxMode = 2;
  const Call& call = demands.call;
  // A pruned quantized table is addressed through a map.
  if (const Tensor* map = call.find("compressed_indices_mapping");
      map != nullptr && call.number("pruned_weights") != 0 && map->numel() > 1) {
    demands.integers("indices", below(Meaning::Row, map->numel()), "compressed_indices_mapping");
  } else if (call.find("weight") != nullptr) {
    demand_rows(demands);
  } else {
    const int64_t count = call.number("num_weights");
    demands.integers("indices", below(Meaning::Row, count), "weight");
    if (call.number("mode") == kMaxMode && count > 0) {
      demands.integers("maximum_indices", between(Meaning::Row, -1, count - 1, count), "weight");
    }
  }
  demands.integers("offsets", offsets_into(call.tensor("indices").numel(), Order::RisingFromZero),
                   "indices");
}

}  // namespace

const Legal rows{demand_rows, "indices in [0, rows)"};
const Legal gradient_rows{demand_gradient_rows, "indices in [0, rows), or padding_idx"};
const Legal bags{demand_bags,
                 "indices in [0, rows); offsets start at 0, never fall, and stay within indices"};

}  // namespace atguard::legal
