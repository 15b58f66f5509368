#pragma once

#include <functional>

#include "src/plan/plan.h"

namespace atguard {

class Call;

/// Where ATen's CPU kernel for a call gives a NaN other bits than plain arithmetic does. Those bits
/// depend on the processor and on the element's place in a vector, so ATen is asked for them.
enum class Nans : uint8_t { Nowhere, WherePicked, Anywhere };

/// A call that an own kernel has taken.
struct Job {
  Plan plan;
  at::Tensor result;
  /// The result is not one of the caller's tensors.
  bool fresh = false;

  // The rest is for the CPU only, in the order in which it happens.

  /// What the caller's `out` starts as.
  const at::Tensor* initial = nullptr;
  /// What each picked row starts as.
  std::optional<Pattern> identity;
  /// A 16-bit sum is rounded once, after its last term.
  bool rounds_once = false;
  /// Each picked row is divided by its number of terms. The plan `picks_whole_rows` of 16 elements
  /// or more.
  bool averages = false;
  /// Work on the result that follows the plan.
  std::function<void(const at::Tensor&)> afterwards;
  Nans nans = Nans::Nowhere;
  /// The kernel met such a NaN, or a tie that ATen may break the other way.
  bool doubtful = false;
  /// It met one before it wrote any sum, and went no further.
  bool abandoned = false;
};

/// A new contiguous tensor with the dtype and device of another.
at::Tensor allocate(at::IntArrayRef sizes, const at::Tensor& like);
/// The same on the CPU.
at::Tensor allocate_on_cpu(at::IntArrayRef sizes, at::ScalarType dtype);

/// Makes the result of a finished job the call's. ATen's kernel first settles any doubt.
void deliver(Call& call, Job& job);

}  // namespace atguard
