#pragma once

namespace atguard::rehearsal {

/// Makes LibTorch's questions about CUDA, such as is_available(), describe the simulated GPUs.
void install_hooks();

}  // namespace atguard::rehearsal
