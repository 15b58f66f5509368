#include "src/cpu/last_writes.h"

#include "src/cpu/bounds.h"
#include "src/cpu/tasks.h"

namespace atguard::cpu {
namespace {

/// A row's mark is 0, or one more than the position of its last pick. A fill needs no position.
template <class Mark>
bool mark_then_move(const Plan& plan, const Kernel& kernel) {
  constexpr bool kFills = sizeof(Mark) == 1;
  const Plan::Index& index = plan.indices[0];
  std::vector<Mark> storage(index.extent);
  Mark* const marks = storage.data();
  if (!for_each_pick(plan, [=](int64_t position, uint64_t row) {
        marks[row] = kFills ? 1 : static_cast<Mark>(position + 1);
      })) {
    return false;
  }

  const int64_t most = std::min(index.extent, plan.sizes[0]);
  const int64_t tasks = task_count(most * (plan.row_bytes + 16), kTaskBytes);
  return all_parts(index.extent, tasks, [&](int64_t row, int64_t end) {
    const uint64_t table_stride = index.table_stride;
    const uint64_t dense_stride = plan.dense_strides[0];
    Offsets table;
    Offsets dense;
    const Side to{plan.table, table.data()};
    const Side from{plan.dense, dense.data()};
    while (row < end) {
      int64_t count = 0;
      for (; row < end && count < kBlockRows; ++row) {
        const uint64_t mark = marks[row];
        table[count] = row * table_stride;
        dense[count] = kFills ? 0 : (mark - 1) * dense_stride;
        count += mark != 0 ? 1 : 0;
      }
      kernel.move({to, from, count, kFills ? to : from});
    }
    return true;
  });
}

}  // namespace

bool suits_last_writes(const Plan& plan) {
  if (plan.action != Action::Write && plan.action != Action::FillTable) return false;
  const int64_t picks = plan.sizes[0];
  if (plan.rank != 1 || picks < 64 || !plan.picks_whole_rows()) return false;
  // The marks cost little beside long rows, even if no index comes twice.
  const int64_t extent = plan.indices[0].extent;
  if (picks * plan.row_bytes >= 128 * extent) return true;
  // A fill then also goes through the table in order.
  if (plan.action == Action::FillTable) {
    return picks >= 2 * extent ||
           (2 * picks >= extent && plan.table_bytes() > 2 * kCachedBytes && plan.row_bytes >= 16);
  }
  // Otherwise duplicates must be certain, and setting a mark cheaper than moving a row.
  return picks >= 2 * extent &&
         (plan.row_bytes >= 32 || extent * int64_t{sizeof(uint32_t)} <= kNearBytes);
}

bool move_last_writes(const Plan& plan, const Kernel& kernel) {
  return plan.action == Action::FillTable ? mark_then_move<uint8_t>(plan, kernel)
                                          : mark_then_move<uint32_t>(plan, kernel);
}

}  // namespace atguard::cpu
