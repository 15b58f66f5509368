// Whether a program has registered a kernel of its own for one of ATen's ops.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <atomic>
#include <list>

namespace atguard {

/// Whether the kernel that runs at a key is neither ATen's nor atguard's. Slow.
bool is_overridden(const c10::OperatorHandle& op, c10::DispatchKey key);

/// The same in a few nanoseconds, for the CPU and CUDA keys. The dispatcher tells nobody of a new
/// kernel, so each call looks at its table.
class Overrides {
 public:
  explicit Overrides(const c10::OperatorHandle& op);

  /// Of the op itself, which must have a kernel for that device.
  bool of_op(bool cuda) const { return ops_.front().overridden(cuda); }
  /// Also of the ops to which ATen's kernel hands the work, and which an own kernel would bypass.
  bool of_op_or_helpers(bool cuda) const;

 private:
  struct Watched {
    explicit Watched(c10::OperatorHandle op) : op(std::move(op)) {}
    bool overridden(bool cuda) const;

    c10::OperatorHandle op;
    /// For each device, the kernel that was last judged, with the answer in its lowest bit.
    mutable std::array<std::atomic<uintptr_t>, 2> judged{};
  };

  std::list<Watched> ops_;
};

}  // namespace atguard
