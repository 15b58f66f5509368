#pragma once

#include <cstdint>

namespace atguard::rehearsal {

enum class Kernels : uint8_t {
  All,
  /// Allocation, copies and item(). LibTorch's CUDA kernels stay, and run as far as their checks.
  MemoryOnly,
};

/// Makes "cuda" mean the simulated GPUs, or ends the process if it is too late for that.
void install(Kernels kernels);

}  // namespace atguard::rehearsal
