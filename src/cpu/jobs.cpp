#include "src/cpu/jobs.h"

#include "src/cpu/grouped_sums.h"
#include "src/cpu/last_writes.h"
#include "src/cpu/move.h"
#include "src/cpu/nans.h"
#include "src/cpu/scan.h"
#include "src/cpu/shadow_sums.h"
#include "src/plan/stride_order.h"

namespace atguard::cpu {
namespace {

bool run_plan(const Plan& plan, bool& doubtful) {
  return with_kernel(plan, [&](const Kernel& kernel) {
    const bool good = suits_last_writes(plan) ? move_last_writes(plan, kernel) : move(plan, kernel);
    doubtful = kernel.doubtful.load(std::memory_order_relaxed);
    return good;
  });
}

bool reset_picked_rows(Job& job) {
  Plan plan = job.plan;
  plan.action = Action::FillTable;
  plan.pattern = *job.identity;
  plan.dense_strides = {};
  put_in_stride_order(plan, /*on_cpu=*/true);
  return run_plan(plan, job.doubtful);
}

bool run_main_step(Job& job) {
  if (suits_grouped_sums(job)) return sum_in_groups(job);
  if (job.identity && !reset_picked_rows(job)) return false;
  if (!job.rounds_once) return run_plan(job.plan, job.doubtful);
  // This method looks for NaNs itself.
  job.nans = Nans::Nowhere;
  return sum_in_shadow(job);
}

bool looks_before_writing(const Job& job) {
  if (job.initial != nullptr) return false;
  return suits_grouped_sums(job) || (job.rounds_once && !job.identity) ||
         suits_last_writes(job.plan);
}

/// Where the table is small beside its indices, a backup costs less than a scan.
bool try_with_backup(Job& job) {
  constexpr int64_t kMaxBackup = 1 << 20;
  const Plan& plan = job.plan;
  const int64_t bytes = plan.table_bytes();
  const int64_t scanned = plan.reach(plan.indices[0].strides);
  // A backup would also restore the gaps in a view, which other threads may be writing.
  if (plan.action == Action::Read || bytes > kMaxBackup || scanned < 4 * bytes + 4096 ||
      std::cmp_not_equal(bytes, job.result.nbytes()) ||
      !job.result.is_non_overlapping_and_dense()) {
    return false;
  }
  const std::vector<std::byte> backup(plan.table, plan.table + bytes);
  if (run(job)) return true;
  std::ranges::copy(backup, plan.table);
  return false;
}

}  // namespace

bool run(Job& job) {
  if (job.initial != nullptr) job.result.copy_(*job.initial);
  if (!run_main_step(job)) return false;
  if (job.abandoned) return true;
  if (job.afterwards) job.afterwards(job.result);
  if (job.nans == Nans::Nowhere) job.doubtful = false;
  if (job.nans == Nans::Anywhere && !job.doubtful) job.doubtful = may_hold_nan(job.result);
  return true;
}

bool try_without_scan(Job& job) {
  if (job.fresh || looks_before_writing(job)) return run(job);
  // Setting a scan up takes longer than looking at this many indices.
  constexpr int64_t kFew = 512;
  if (job.plan.rank <= 1 && job.plan.sizes[0] <= kFew)
    return indices_are_good(job.plan) && run(job);
  return try_with_backup(job);
}

}  // namespace atguard::cpu
