// The division that turns sums into means. Like ATen's, it touches every element of the result.
#pragma once

#include <ATen/core/Tensor.h>

namespace atguard {

struct MeanDivision {
  /// As in scatter, with as many dimensions as the result.
  at::Tensor index;
  int64_t dim;
  bool include_self;
  /// ATen counts in the result's dtype, where a count that is rounded at every step stops growing.
  bool saturates;

  void operator()(const at::Tensor& sums) const;
};

}  // namespace atguard
