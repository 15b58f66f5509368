#pragma once

#include <span>

#include "cuda/scan.h"
#include "src/device/slots.h"
#include "src/plan/plan.h"

namespace atguard::device {

/// One scan on the current stream, and the kernels that obey its verdict. Ends in wait() or in
/// defer().
class Prepass {
 public:
  /// Queues the scan of up to kMaxOperands checks on one device. A captured one must be deferred.
  Prepass(std::string_view op, std::span<const Check> checks, std::optional<CaptureId> capture);
  ~Prepass();
  Prepass(const Prepass&) = delete;
  Prepass& operator=(const Prepass&) = delete;

  c10::Device device() const { return stream_.device(); }

  /// Queues a kernel that does one thing after a good verdict and another after a bad one.
  void gate(const Plan& plan, Action if_good, Action if_bad) const;

  /// Waits for the scan, but not for `then`, which is queued behind it first.
  std::unique_ptr<Failure> wait(const Plan* then);

  /// Leaves the verdict for the recipient to find, once this object ends.
  void defer(const Recipient& recipient);
  /// After defer(): the call has thrown, so its verdict is of no account.
  void withdraw() { slot_.subjects.clear(); }

 private:
  std::string_view op_;
  std::span<const Check> checks_;
  c10::Stream stream_;
  std::optional<CaptureId> capture_;
  bool summarized_ = false;
  bool deferred_ = false;
  Slot& slot_;
  kernels::Scan scan_{};
  std::array<at::Tensor, kernels::kMaxOperands> copies_;
};

}  // namespace atguard::device
