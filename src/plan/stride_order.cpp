#include "src/plan/stride_order.h"

#include <algorithm>
#include <span>
#include <tuple>

namespace atguard {
namespace {

/// Dimensions sort by this, innermost first.
auto nearness(const Plan& plan, int dim, bool index_per_row) {
  // An index that changes jumps about within the dimension that it addresses.
  int64_t table = plan.table_strides[dim];
  int64_t indices = 0;
  for (int k = 0; k < plan.index_count; ++k) {
    const Plan::Index& index = plan.indices[k];
    indices += index.strides[dim] / index.width * plan.element_bytes;
    if (index.strides[dim] != 0 && plan.table_strides[dim] == 0) {
      table = std::max(table, index.table_stride);
    }
  }
  const int64_t dense = plan.dense_strides[dim];
  int64_t least = INT64_MAX;
  for (const int64_t stride : {table, dense, index_per_row ? indices : 0}) {
    if (stride != 0) least = std::min(least, stride);
  }
  // Where the two sides disagree, the kernels tile a dimension along which the indices rest.
  const bool disputed = std::max(table, dense) > least;
  return std::tuple{least, disputed, indices, plan.action == Action::Read ? dense : table};
}

}  // namespace

void put_in_stride_order(Plan& plan, bool on_cpu) {
  std::array<int, Plan::kMaxDims> all{0, 1, 2, 3};
  const std::span order{all.data(), static_cast<size_t>(plan.rank)};
  const bool index_per_row =
      std::ranges::all_of(order, [&](int dim) { return plan.picks_along(dim); });
  std::array<decltype(nearness(plan, 0, false)), Plan::kMaxDims> keys;
  for (const int dim : order) keys[dim] = nearness(plan, dim, index_per_row);
  // Unlike std::stable_sort, this allocates nothing.
  const auto key = [&](int dim) { return keys[dim]; };
  for (auto next = order.begin(); next != order.end(); ++next) {
    std::rotate(std::ranges::upper_bound(order.begin(), next, key(*next), {}, key), next, next + 1);
  }

  // The dimensions along which duplicates meet stay in order among themselves.
  int repeating = 0;
  for (int& dim : order) {
    if (plan.action == Action::Read || plan.table_strides[dim] != 0) continue;
    while (plan.table_strides[repeating] != 0) ++repeating;
    dim = repeating++;
  }
  if (std::ranges::is_sorted(order)) return;

  Plan sorted = plan;
  sorted.rank = 0;
  sorted.sizes.fill(1);
  sorted.dense_strides = sorted.table_strides = {};
  for (int k = 0; k < plan.index_count; ++k) sorted.indices[k].strides = {};
  for (const int dim : order) {
    std::array<int64_t, kernels::kMaxOperands> index_strides{};
    for (int k = 0; k < plan.index_count; ++k) {
      index_strides[k] = plan.indices[k].strides[dim] / plan.indices[k].width;
    }
    if (!sorted.add_dim(plan.sizes[dim], plan.dense_strides[dim] / plan.element_bytes,
                        plan.table_strides[dim] / plan.element_bytes, index_strides.data())) {
      return;
    }
  }
  if (on_cpu || sorted.row_bytes > plan.row_bytes) plan = sorted;
}

}  // namespace atguard
