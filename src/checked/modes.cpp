#include "src/checked/modes.h"

#include <c10/util/ScopeExit.h>

#include "src/checked/deferred.h"
#include "src/checked/harmless.h"
#include "src/checked/verdicts.h"
#include "src/cpu/move.h"
#include "src/device/backend.h"
#include "src/device/launch.h"
#include "src/rules/rule.h"

namespace atguard {
namespace {

class CheckedCall {
 public:
  CheckedCall(Call& call, Checks& checks, Job* job) : call_(call), checks_(checks), job_(job) {}

  /// For arguments that are known to be good.
  void work() {
    if (job_ == nullptr) return call_.run_stock();
    if (job_->result.is_cpu()) {
      TORCH_CHECK_INDEX(cpu::run(job_->plan), "atguard: the indices of ", call_.op.name,
                        " were changed while it ran");
    } else {
      device::launch_move(device::current_stream(job_->result.device()), {}, job_->plan,
                          job_->plan.action, Action::None);
    }
    finish();
  }

  void check_then_work(Mode mode) {
    if (try_without_scanning()) return finish();
    checks_.erase(std::ranges::remove_if(checks_, already_checked).begin(), checks_.end());
    if (mode == Mode::Deferred && try_without_waiting()) return;

    const bool gated = job_ != nullptr && !checks_.empty() && on_device(checks_.front());
    const std::unique_ptr<Failure> failure =
        await_verdict(call_.op.name, checks_, gated ? &job_->plan : nullptr);
    if (!failure) return gated ? finish() : work();
    if (mode == Mode::Immediate || !has_harmless_form(call_, checks_)) diagnose(*failure).raise();
    defer_error(std::move(*failure));
    run_harmless(call_, checks_, nullptr);
  }

 private:
  void finish() { call_.results.push_back(std::move(job_->result)); }

  /// On the CPU the kernel's own check is enough, if its work can be thrown away or undone.
  bool try_without_scanning() const {
    if (job_ == nullptr || !job_->result.is_cpu()) return false;
    if (job_->fresh) return cpu::run(job_->plan);
    // A backup would also restore the gaps in a view, which other threads may be writing.
    return job_->result.is_non_overlapping_and_dense() && cpu::try_with_backup(job_->plan);
  }

  /// @returns false, with nothing done, if the host has to see the verdict first.
  bool try_without_waiting() {
    if (std::ranges::none_of(checks_, on_device)) return false;
    Checks remote;
    for (const Check& check : checks_) {
      if (on_device(check)) {
        remote.push_back(check);
      } else if (await_verdict(call_.op.name, {&check, 1})) {
        return false;
      }
    }
    const c10::Device device = remote.front().values.device();
    const auto elsewhere = [&](const Check& check) { return check.values.device() != device; };
    const auto written_elsewhere = [&](int i) { return call_.args[i].tensor->device() != device; };
    const bool capturing = backend()->capturing(device::current_stream(device));
    if (!has_harmless_form(call_, remote) || remote.size() > kernels::kMaxOperands ||
        std::ranges::any_of(remote, elsewhere) ||
        std::ranges::any_of(call_.op.written, written_elsewhere) ||
        (call_.op.rule->deferral == Deferral::WaitsToSpareGenerator && !capturing)) {
      return false;
    }
    run_deferred(remote, capturing);
    return true;
  }

  void run_deferred(const Checks& remote, bool capturing) {
    const auto noted = c10::make_scope_exit(note_deferred_check);
    device::Prepass prepass{call_.op.name, remote, capturing};
    prepass.defer();
    if (job_ == nullptr) return run_harmless(call_, remote, &prepass);

    const bool reads = job_->plan.action == Action::Read;
    prepass.gate(job_->plan, job_->plan.action,
                 job_->fresh && reads ? Action::FillDense : Action::None);
    if (job_->fresh && !reads) zero_if_bad(job_->result, prepass);
    finish();
  }

  Call& call_;
  Checks& checks_;
  Job* job_;
};

}  // namespace

void check_then_work(Call& call, Checks& checks, Job* job, Mode mode) {
  CheckedCall{call, checks, job}.check_then_work(mode);
}

void work_unchecked(Call& call, Checks& checks, Job* job) { CheckedCall{call, checks, job}.work(); }

}  // namespace atguard
