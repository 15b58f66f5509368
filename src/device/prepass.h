#pragma once

#include <span>

#include "cuda/scan.h"
#include "src/device/slots.h"
#include "src/plan/plan.h"

namespace atguard::device {

/// One scan on the current stream, and the kernels that obey its verdict. Ends in wait() or in
/// defer(). The checked tensors must stay as they are until the first gated kernel is queued.
class Prepass {
 public:
  /// Queues the scan of up to kMaxOperands checks on one device.
  Prepass(std::string_view op, std::span<const Check> checks, bool capturing);
  ~Prepass();
  Prepass(const Prepass&) = delete;
  Prepass& operator=(const Prepass&) = delete;

  c10::Device device() const { return stream_.device(); }

  /// Queues a kernel that does one thing after a good verdict and another after a bad one.
  void gate(const Plan& plan, Action if_good, Action if_bad);

  /// Waits for the scan, but not for `then`, which is queued behind it first.
  std::unique_ptr<Failure> wait(const Plan* then);

  /// Leaves the verdict for check() to find, once this object ends.
  void defer();

 private:
  void summarize();

  std::string_view op_;
  std::span<const Check> checks_;
  c10::Stream stream_;
  bool capturing_;
  bool deferred_ = false;
  Slot& slot_;
  /// Loses its operands once a kernel has been given the summary to write.
  kernels::Scan scan_{};
  std::array<at::Tensor, kernels::kMaxOperands> copies_;
};

}  // namespace atguard::device
