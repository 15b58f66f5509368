#pragma once

#include <cuda_runtime_api.h>

#include "cuda/kernel.h"

namespace atguard::kernels {

/// Queues `blocks` blocks of kBlockThreads threads. The caller checks cudaGetLastError().
void launch(const Kernel& kernel, int blocks, cudaStream_t stream);

}  // namespace atguard::kernels
