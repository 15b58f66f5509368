#include "src/plan/gpu_choice.h"

#include <ATen/Context.h>

#include <bit>

namespace atguard {
namespace {

/// How many rows of the dense side could meet in one row of the table.
int64_t rivals(const Plan& plan) {
  int64_t count = 1;
  for (int dim = 0; dim < plan.rank; ++dim) {
    if (plan.table_strides[dim] == 0) count *= plan.sizes[dim];
  }
  return count;
}

}  // namespace

bool suits_gpu(const Plan& plan) {
  if (plan.action == Action::Read) return true;
  if (at::globalContext().deterministicAlgorithms()) return false;
  if (plan.action != Action::Add) return true;
  // Up to this many indices, ATen adds in their order, and so gives the same sum on every run.
  constexpr int64_t kAddedInOrder = 16;
  if (const int64_t count = rivals(plan); count > 1 && count <= kAddedInOrder) return false;
  return plan.dtype == at::kFloat ||
         ((plan.dtype == at::kHalf || plan.dtype == at::kBFloat16) && word_bytes(plan) == 16);
}

int64_t word_bytes(const Plan& plan) {
  uint64_t all = 16 | plan.row_bytes | reinterpret_cast<uintptr_t>(plan.dense) |
                 reinterpret_cast<uintptr_t>(plan.table);
  for (int dim = 0; dim < plan.rank; ++dim)
    all |= plan.dense_strides[dim] | plan.table_strides[dim];
  for (int k = 0; k < plan.index_count; ++k) all |= plan.indices[k].table_stride;
  return int64_t{1} << std::countr_zero(all);
}

}  // namespace atguard
