#pragma once

#include <torch/library.h>

namespace atguard::rehearsal {

/// Kernels for the ops that ATen calls only for a GPU, or whose choice of kernel asks the GPU.
void install_standins(torch::Library& backend, torch::Library& autograd);

}  // namespace atguard::rehearsal
