#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

/// Adds 1 to counts[bins[i]] for each i. It trusts the bins.
void launch_histogram(const int64_t* bins, int64_t size, int* counts, cudaStream_t stream);
