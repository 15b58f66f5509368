// Checks for a whole program, and the place where deferred errors surface.
#pragma once

#include <atguard/detail/export.h>
#include <atguard/detail/named_tensors.h>

namespace atguard {

enum class Mode : uint8_t {
  /// The host waits for each verdict, and the guilty call throws.
  Immediate,
  /// The host does not wait. A rejected call does no harm, and check() throws its error.
  Deferred,
};

struct Options {
  Mode mode = Mode::Immediate;
  /// When false, a negative index is refused even where ATen would wrap it.
  bool allow_negative = true;
  /// Remembers where each tensor was made, for device errors. Slows every op.
  bool trace_origins = false;
  /// Also prints deferred errors to stderr as they arrive. check() still throws them.
  bool log_deferred = false;
};

/// While a Guard lives, ATen ops are checked on every thread, in backward too. A thread follows the
/// options of the newest Guard that it made, and so does its backward. Any other thread follows the
/// newest Guard in the process, but is checked at once whatever that one's mode.
class ATGUARD_API Guard {
 public:
  explicit Guard(Options options = {});
  /// A thread's last deferred Guard waits for its checks, and prints the errors that nobody
  /// collected.
  ~Guard();
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;

  /// Lets errors name the parameters and buffers that `model` has now. Does not keep them alive.
  /// Takes a torch::nn or TorchScript module, or a holder of or pointer to one.
  template <class Model>
  void watch(const Model& model) const {
    watch_tensors(detail::named_tensors(model));
  }

 private:
  void watch_tensors(const detail::NamedTensors& tensors) const;

  Options options_;
};

/// Waits for this thread's deferred checks, its backward's included, and empties its queue.
/// Call it before optimizer.step().
/// @throws IndexError or ValueError of the earliest rejected call; its text lists the later ones.
ATGUARD_API void check();

namespace detail {

/// For a deferred Guard that the program knows nothing of: its errors do not wait for check().
ATGUARD_API void throw_promptly(const Guard& guard);

}  // namespace detail

}  // namespace atguard
