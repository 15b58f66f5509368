// The simulated GPUs, their contexts, and each thread's current one.
#pragma once

#include <atguard/detail/export.h>

namespace atguard::rehearsal {

inline constexpr int kGpus = 2;

/// As cuInit. @throws CudaFailure in a child that was forked after the start.
void start_cuda();

ATGUARD_API int current_gpu();
/// Also makes the GPU's context, as cudaSetDevice does.
ATGUARD_API void set_current_gpu(int gpu);
/// @returns `gpu`. @throws CudaFailure if there is none of that number.
ATGUARD_API int existing_gpu(int gpu);
/// Makes the GPU's context if it has none. @returns `gpu`.
int use_gpu(int gpu);

}  // namespace atguard::rehearsal
