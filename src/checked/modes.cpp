#include "src/checked/modes.h"

#include <ATen/MemoryOverlap.h>

#include "src/checked/deferred.h"
#include "src/checked/harmless.h"
#include "src/checked/indices.h"
#include "src/checked/malformed.h"
#include "src/checked/trust.h"
#include "src/checked/verdicts.h"
#include "src/cpu/jobs.h"
#include "src/device/backend.h"
#include "src/device/launch.h"
#include "src/guard/settings.h"
#include "src/rules/rule.h"

namespace atguard {
namespace {

class CheckedCall {
 public:
  CheckedCall(Call& call, Checks& checks, Job* job) : call_(call), checks_(checks), job_(job) {}

  void check_then_work() {
    deliver_arrived_errors();
    if (try_without_scanning()) return finish();
    const auto known = [](const Check& check) {
      return Trust::covers(check) || belongs_to_indices(check);
    };
    checks_.erase(std::ranges::remove_if(checks_, known).begin(), checks_.end());
    await_pinned_indices();
    if (try_without_waiting()) return;

    const bool gated = job_ != nullptr && !checks_.empty() && on_device(checks_.front());
    const std::unique_ptr<Failure> failure =
        await_verdict(call_.op.name, checks_, gated ? &job_->plan : nullptr);
    if (!failure) return gated ? finish() : work();
    raise_if_malformed(call_, checks_);
    const Recipient recipient = current_settings().recipient;
    if (recipient.delivery == Delivery::Prompt || call_.op.rule->deferral == Deferral::Throws ||
        !has_harmless_form(checks_) || overwrites_what_is_checked()) {
      diagnose(*failure).raise();
    }
    defer_error(recipient, std::move(*failure));
    run_harmless(call_, checks_, nullptr);
  }

 private:
  /// For arguments that are known to be good.
  void work() {
    if (job_ == nullptr) {
      for (const Check& check : checks_) Trust::add(check.values, check.limit);
      return call_.run_stock();
    }
    if (job_->result.is_cpu()) {
      TORCH_CHECK_INDEX(cpu::run(*job_), "atguard: the indices of ", call_.op.name,
                        " were changed while it ran");
    } else {
      device::launch_move(device::current_stream(job_->result.device()),
                          {nullptr, job_->plan.action}, job_->plan);
    }
    finish();
  }

  void finish() { deliver(call_, *job_); }

  /// On the CPU the kernel's own check is enough, if its work can be thrown away or undone.
  bool try_without_scanning() const {
    return job_ != nullptr && job_->result.is_cpu() && cpu::try_without_scan(*job_);
  }

  /// A queued copy may still be filling an index in pinned memory. ATen uploads the index behind
  /// that copy, and waits for the upload, so to wait here costs no more.
  void await_pinned_indices() const {
    for (const Check& check : checks_) {
      if (!check.values.is_cpu() || check.table == nullptr || !check.table->is_cuda() ||
          !check.values.is_pinned()) {
        continue;
      }
      const c10::Stream stream = device::current_stream(check.table->device());
      const bool capturing = backend() != nullptr && backend()->capture_on(stream);
      if (!capturing && !stream.query()) stream.synchronize();
    }
  }

  /// ATen refuses such a call, which it could not do if it were handed a copy of the index.
  bool overwrites_what_is_checked() const {
    return std::ranges::any_of(call_.op.written, [&](int position) {
      return std::ranges::any_of(checks_, [&](const Check& check) {
        const auto overlap = at::get_overlap_status(*call_.args[position].tensor, check.values);
        return overlap == at::MemOverlapStatus::Full || overlap == at::MemOverlapStatus::Partial;
      });
    });
  }

  /// @returns false, with nothing done, if the host has to see the verdict first.
  bool try_without_waiting() {
    const Check* first = std::ranges::find_if(checks_, on_device);
    if (first == checks_.end()) return false;
    const c10::Device device = first->values.device();
    const std::optional<CaptureId> capture = backend()->capture_on(device::current_stream(device));
    if (!capture && (current_options().mode == Mode::Immediate ||
                     call_.op.rule->deferral != Deferral::NeverWaits)) {
      return false;
    }

    Checks remote;
    for (const Check& check : checks_) {
      if (on_device(check)) {
        remote.push_back(check);
      } else if (await_verdict(call_.op.name, {&check, 1})) {
        return false;
      }
    }
    const auto elsewhere = [&](const Check& check) { return check.values.device() != device; };
    const auto written_elsewhere = [&](int i) { return call_.args[i].tensor->device() != device; };
    if (remote.size() > kernels::kMaxOperands || std::ranges::any_of(remote, elsewhere) ||
        std::ranges::any_of(call_.op.written, written_elsewhere) ||
        !(has_harmless_form(remote) || only_asserts()) ||
        (job_ == nullptr && overwrites_what_is_checked())) {
      return false;
    }
    run_deferred(remote, capture);
    return true;
  }

  bool only_asserts() const {
    return call_.op.written.empty() && call_.op.handle.schema().returns().empty();
  }

  void run_deferred(const Checks& remote, std::optional<CaptureId> capture) {
    const Recipient recipient = current_settings().recipient;
    expect_deferred_error(recipient);
    if (capture) sign_backward_passes();
    device::Prepass prepass{call_.op.name, remote, capture};
    prepass.defer(recipient);
    // Where an op does nothing but assert, the scan has taken its place.
    if (!has_harmless_form(remote)) return;
    try {
      if (job_ == nullptr) return run_harmless(call_, remote, &prepass);
    } catch (const c10::Error&) {
      prepass.withdraw();
      throw;
    }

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

void check_then_work(Call& call, Checks& checks, Job* job) {
  CheckedCall{call, checks, job}.check_then_work();
}

}  // namespace atguard
