#pragma once

#include <ATen/core/Tensor.h>

namespace atguard::cpu {

/// For a tensor of 16-bit floats. It is true as well if the strides are too tangled to tell.
bool may_hold_nan(const at::Tensor& tensor);

}  // namespace atguard::cpu
