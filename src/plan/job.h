#pragma once

#include "src/plan/plan.h"

namespace atguard {

/// A call that an own kernel has taken.
struct Job {
  Plan plan;
  at::Tensor result;
  /// The result is not one of the caller's tensors.
  bool fresh = false;
};

/// A new contiguous tensor with the dtype and device of another.
at::Tensor allocate(at::IntArrayRef sizes, const at::Tensor& like);

}  // namespace atguard
