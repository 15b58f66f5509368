#include "src/cpu/move.h"

#include "src/cpu/cache.h"
#include "src/cpu/tasks.h"
#include "src/cpu/walk.h"

namespace atguard::cpu {
namespace {

/// The outermost dimension that tasks can share out without changing the result, or -1.
int splittable_dim(const Plan& plan, int64_t tasks) {
  // Tasks that fill a small table in any order would fight over its cache lines.
  const bool any_order = plan.action == Action::Read ||
                         (plan.action == Action::FillTable && plan.table_bytes() > kCachedBytes);
  for (int dim = plan.rank; dim-- > 0;) {
    const int64_t each = plan.sizes[dim] / tasks;
    if (each < 4 && plan.sizes[dim] % tasks != 0) continue;
    // Tasks that write must not keep meeting in one cache line.
    if (any_order || each * plan.table_strides[dim] >= 256) return dim;
  }
  return -1;
}

}  // namespace

bool move(const Plan& plan, const Kernel& kernel) {
  // Reaching a row takes about as long as moving this many bytes.
  const int64_t overhead = plan.table_bytes() > 8 * kCachedBytes ? 96 : 24;
  const int64_t tasks = task_count(plan.rows() * (plan.row_bytes + overhead), kTaskBytes);
  if (tasks == 1) return walk(plan, kernel);

  if (const int dim = splittable_dim(plan, tasks); dim >= 0) {
    return all_parts(plan.sizes[dim], tasks, [&](int64_t begin, int64_t end) {
      return walk(part_of(plan, dim, begin, end), kernel);
    });
  }
  // Every owner locates every row, which pays only while moving them takes longer.
  const int64_t picked = plan.row_bytes * (plan.picks_along(0) ? 1 : plan.sizes[0]);
  const bool slow = picked >= 64 || plan.table_bytes() > 8 * kCachedBytes;
  const auto owners = static_cast<uint64_t>(slow ? std::min<int64_t>(tasks, 16) : 1);
  return all_tasks(static_cast<int64_t>(owners), [&](int64_t task) {
    return walk(plan, kernel, {static_cast<uint64_t>(task), owners});
  });
}

}  // namespace atguard::cpu
