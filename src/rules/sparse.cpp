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

int64_t block_length(const Tensor& values, int64_t dim, bool blocked) {
  return blocked ? std::max<int64_t>(values.size(dim + 1), 1) : 1;
}

/// Unless asked to check invariants, ATen takes any shapes. `size` is empty if ATen infers it.
bool demand_compressed_shapes(Demands& demands, Name pointers, Name plain, at::IntArrayRef size,
                              bool by_row, bool blocked) {
  const Tensor& starts = demands.call.tensor(pointers);
  const Tensor& places = demands.call.tensor(plain);
  const Tensor& values = demands.call.tensor("values");
  if (!demands.count(pointers, starts.dim(), at_least(Meaning::Rank, 1), "the layout"))
    return false;
  const int64_t batches = starts.dim() - 1;
  const int64_t leading = batches + (blocked ? 3 : 1);
  at::DimVector shape(starts.sizes());
  shape.back() = kAny;
  if (!demands.sizes(plain, shape, pointers) ||
      !demands.count("values", values.dim(), at_least(Meaning::Rank, leading), plain)) {
    return false;
  }
  shape.assign(places.sizes().begin(), places.sizes().end());
  shape.resize(values.dim(), kAny);
  if (!demands.sizes("values", shape, plain)) return false;
  if (blocked && places.numel() > 0 &&
      !demands.count("values", values.size(batches + 1) * values.size(batches + 2),
                     at_least(Meaning::Count, 1), "a block")) {
    return false;
  }
  if (size.empty()) {
    return demands.count(pointers, starts.size(-1), at_least(Meaning::Count, 1), "the layout");
  }

  if (!demands.count("size", std::ssize(size),
                     exactly(Meaning::Count, batches + 2 + values.dim() - leading), "values")) {
    return false;
  }
  std::ranges::copy(size.slice(batches + 2), shape.begin() + leading);
  if (!demands.sizes("values", shape, "size")) return false;
  shape.assign(size.begin(), size.begin() + batches);
  for (const int64_t dim : {batches, batches + 1}) {
    const int64_t block = block_length(values, dim, blocked);
    if (!demands.count("size", size[dim] % block, between(Meaning::Remainder, 0, 0, block),
                       "values")) {
      return false;
    }
    if (by_row == (dim == batches)) shape.push_back(size[dim] / block + 1);
  }
  return demands.sizes(pointers, shape, "size");
}

void demand_compressed(Demands& demands) {
  const Call& call = demands.call;
  Name pointers = "compressed_indices";
  Name plain = "plain_indices";
  const auto layout = static_cast<at::Layout>(call.number("layout"));
  bool by_row = layout == at::kSparseCsr || layout == at::kSparseBsr;
  bool blocked = layout == at::kSparseBsr || layout == at::kSparseBsc;
  if (call.find(pointers) != nullptr) {
    if (!by_row && !blocked && layout != at::kSparseCsc) return;
  } else {
    by_row = call.find("crow_indices") != nullptr;
    blocked = call.op.handle.operator_name().name.starts_with("aten::sparse_b");
    pointers = by_row ? Name{"crow_indices"} : Name{"ccol_indices"};
    plain = by_row ? Name{"col_indices"} : Name{"row_indices"};
  }

  const c10::IValue* given = call.arg("size").other;
  const at::DimVector size = given == nullptr ? at::DimVector{} : given->toDimVector();
  if (std::ranges::any_of(size, [](int64_t length) { return length < 0; }) ||
      !demand_compressed_shapes(demands, pointers, plain, size, by_row, blocked)) {
    return;
  }
  Limit limit = between(Meaning::Amount, 0, kUnbounded);
  if (!size.empty()) {
    const int64_t dim = call.tensor(pointers).dim() - (by_row ? 0 : 1);
    limit = below(Meaning::Dimension, size[dim] / block_length(call.tensor("values"), dim, blocked),
                  dim);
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
                       "pointers run from 0 to nnz and never fall; plain indices in [0, n); the "
                       "shapes of both and of values fit size"};
const Legal sorted_compressed{demand_sorted_compressed,
                              "as for the constructors, and plain indices rise within a row"};
const Legal row_numbers{demand_row_numbers, "input in [0, size)"};

}  // namespace atguard::legal
