// Lookups in a table of rows, and their gradients.
#include "src/rules/legal.h"

namespace atguard::legal {
namespace {

void demand_rows_of_table(Demands& demands, bool index_error) {
  const bool named_weight = demands.call.find("weight") != nullptr;
  const Name table = named_weight ? Name{"weight"} : Name{"self"};
  const Tensor& weight = demands.call.tensor(table);
  if (weight.dim() == 0) return;
  const Limit limit = with_index_error(below(Meaning::Row, weight.size(0), 0), index_error);
  if (Check* check = demands.integers("indices", limit, table)) check->table_name = "weight";
}

void demand_rows(Demands& demands) {
  const Tensor* weight = demands.call.find("weight");
  demand_rows_of_table(demands, /*index_error=*/weight == nullptr || weight->numel() != 0);
}

/// A pruned quantized table is addressed through a map, unless that is a lone 0. Only the CPU has
/// such tables.
const Tensor* pruning_map(const Call& call) {
  const Tensor* map = call.find("compressed_indices_mapping");
  if (map == nullptr || call.number("pruned_weights") == 0 || !map->is_cpu()) return nullptr;
  return map->numel() == 1 && !map->is_nonzero() ? nullptr : map;
}

void demand_mapped_rows(Demands& demands, const Tensor& map) {
  const Tensor& indices = demands.call.tensor("indices");
  const Tensor& weight = demands.call.tensor("weight");
  constexpr Name kMap = "compressed_indices_mapping";
  if (demands.integers("indices", below(Meaning::Row, map.numel()), kMap) == nullptr ||
      map.numel() == 0 || weight.dim() == 0 || !indices.is_cpu()) {
    return;
  }
  const Tensor rows = map.take(indices.to(at::kLong).clamp(0, map.numel() - 1));
  demands.derived(kMap, rows, between(Meaning::Mapped, -1, weight.size(0) - 1, weight.size(0)),
                  "weight");
}

void demand_gradient_rows(Demands& demands) {
  const int64_t count = demands.call.number("num_weights");
  Limit limit = below(Meaning::Row, count, 0);
  limit.range.exempt = demands.call.number("padding_idx");
  limit.range.exempts = limit.range.exempt >= count;
  demands.integers("indices", limit, "weight");
}

/// Each index belongs to a bag, whose row of the gradient ATen reads unchecked.
void demand_bag_numbers(Demands& demands, const Tensor& grad) {
  const Call& call = demands.call;
  const int64_t count = call.tensor("indices").numel();
  const Tensor* offsets = call.find("offsets");
  if (grad.dim() < 2 || !demands.sizes("grad", {kAny, kAny}, "weight")) return;
  if (call.tensor("offset2bag").numel() > 0 || offsets == nullptr) {
    const Limit one_each =
        with_index_error(exactly(Meaning::Count, count), call.find("weight") == nullptr);
    if (demands.count("offset2bag", call.tensor("offset2bag").numel(), one_each, "indices")) {
      demands.integers("offset2bag", below(Meaning::Row, grad.size(0)), "grad");
    }
  } else if (offsets->dim() == 1) {
    // The CPU's forward may save no numbers. Then every offset is taken to start a bag.
    Check* surplus = demands.derived("offsets", offsets->slice(0, grad.size(0)),
                                     exactly(Meaning::Total, count), "indices");
    if (surplus != nullptr) surplus->harmless.reset();
  }
}

void demand_bags(Demands& demands) {
  constexpr int64_t kMaxMode = 2;
  const Call& call = demands.call;
  if (const Tensor* map = pruning_map(call)) {
    demand_mapped_rows(demands, *map);
  } else if (call.find("weight") != nullptr) {
    demand_rows_of_table(demands, /*index_error=*/false);
  } else {
    const int64_t count = call.number("num_weights");
    demands.integers("indices", below(Meaning::Row, count), "weight");
    if (call.number("mode") == kMaxMode && count > 0) {
      demands.integers("maximum_indices", between(Meaning::Row, -1, count - 1, count), "weight");
    }
  }
  demands.integers("offsets", offsets_into(call.tensor("indices").numel(), Order::RisingFromZero),
                   "indices");
  // ATen puts the indices into the first bag even if there is none. It refuses a missing end
  // itself.
  const int64_t end = call.number("include_last_offset");
  if (const Tensor* offsets = call.find("offsets");
      offsets != nullptr && offsets->numel() >= end && call.tensor("indices").numel() > 0) {
    demands.count("offsets", offsets->numel(), at_least(Meaning::Count, 1 + end), "a bag");
  }
  if (const Tensor* grad = call.find("grad")) demand_bag_numbers(demands, *grad);
}

}  // namespace

const Legal rows{demand_rows, "indices in [0, rows)"};
const Legal gradient_rows{demand_gradient_rows, "indices in [0, rows), or padding_idx"};
const Legal bags{demand_bags,
                 "indices in [0, rows); offsets start at 0, never fall, and stay within indices"};

}  // namespace atguard::legal
