// The dense index tensors from which sparse tensors are built. Later kernels trust them.
#include <ATen/ops/constant_pad_nd.h>

#include "src/rules/legal.h"

namespace atguard::legal {
namespace {

void demand_coordinates(Demands& demands) {
  const Tensor& indices = demands.call.tensor("indices");
  const c10::IValue* given = demands.call.arg("size").other;
  // Without a size, ATen infers one from the indices and refuses negative ones.
  if (given == nullptr || !indices.defined() || indices.dim() != 2) return;
  const std::vector<int64_t> sizes = given->toIntVector();
  for (int dim = 0; dim < indices.size(0) && std::cmp_less(dim, sizes.size()); ++dim) {
    const Limit limit = below(Meaning::Dimension, sizes[dim], dim);
    if (Check* check = demands.derived("indices", indices[dim], limit, "the tensor")) {
      check->item = dim;
    }
  }
}

/// @returns whether both tensors are of a form that can be checked.
bool demand_pointers(Demands& demands, Name pointers, Name plain, const Limit& plain_limit) {
  const Tensor& starts = demands.call.tensor(pointers);
  const Tensor& places = demands.call.tensor(plain);
  if (starts.dim() == 0 || starts.dim() != places.dim()) return false;
  const int64_t stored = places.size(-1);
  Check* each = demands.integers(pointers, offsets_into(stored, Order::RisingFromZero), plain);
  if (each == nullptr) return false;
  each->harmless_last = stored;
  const Limit end = between(Meaning::Total, stored, stored, stored);
  demands.derived(pointers, starts.select(-1, -1), end, plain)->harmless = 0;
  return demands.integers(plain, plain_limit, "the tensor") != nullptr;
}

void demand_compressed(Demands& demands) {
  const Call& call = demands.call;
  Name pointers = "compressed_indices";
  Name plain = "plain_indices";
  const auto layout = static_cast<at::Layout>(call.number("layout"));
  bool by_row = layout == at::kSparseCsr || layout == at::kSparseBsr;
  bool blocked = layout == at::kSparseBsr || layout == at::kSparseBsc;
  if (call.find(pointers) == nullptr) {
    by_row = call.find("crow_indices") != nullptr;
    blocked = call.op.handle.operator_name().name.starts_with("aten::sparse_b");
    pointers = by_row ? Name{"crow_indices"} : Name{"ccol_indices"};
    plain = by_row ? Name{"col_indices"} : Name{"row_indices"};
  }

  Limit limit = between(Meaning::Amount, 0, kUnbounded);
  const int64_t dim = call.tensor(pointers).dim() - (by_row ? 0 : 1);
  if (const c10::IValue* given = call.arg("size").other) {
    const std::vector<int64_t> sizes = given->toIntVector();
    const Tensor& values = call.tensor("values");
    if (dim < 0 || std::cmp_greater_equal(dim, sizes.size())) return;
    if (blocked && (dim + 1 >= values.dim() || values.size(dim + 1) == 0)) return;
    limit = below(Meaning::Dimension, sizes[dim] / (blocked ? values.size(dim + 1) : 1), dim);
  }
  demand_pointers(demands, pointers, plain, limit);
}

void demand_sorted_compressed(Demands& demands) {
  const Limit limit = below(Meaning::Size, demands.call.number("dim"));
  if (!demand_pointers(demands, "compressed_idx", "plain_idx", limit)) return;
  const Tensor& starts = demands.call.tensor("compressed_idx");
  const Tensor& places = demands.call.tensor("plain_idx");
  // steps[k] leads up to entry k, and is of no account where a row starts.
  const int64_t stored = places.size(-1);
  const Tensor steps = at::constant_pad_nd(places.diff(), {1, 1});
  steps.scatter_(-1, starts.clamp(0, stored), 1);
  demands.derived("plain_idx", steps.slice(-1, 1, stored), between(Meaning::Step, 1, kUnbounded));
}

void demand_row_numbers(Demands& demands) {
  demands.integers("self", below(Meaning::Size, demands.call.number("size")));
}

}  // namespace

const Legal coordinates{demand_coordinates, "each row of indices in [0, n)"};
const Legal compressed{demand_compressed,
                       "pointers run from 0 to nnz and never fall; plain indices in [0, n)"};
const Legal sorted_compressed{demand_sorted_compressed,
                              "as for the constructors, and plain indices rise within a row"};
const Legal row_numbers{demand_row_numbers, "input in [0, size)"};

}  // namespace atguard::legal
