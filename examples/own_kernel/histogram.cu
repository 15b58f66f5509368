#include "histogram.h"

__global__ void count_bins(const int64_t* bins, int64_t size, int* counts) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < size) atomicAdd(counts + bins[i], 1);
}

void launch_histogram(const int64_t* bins, int64_t size, int* counts, cudaStream_t stream) {
  if (size > 0) count_bins<<<(size + 255) / 256, 256, 0, stream>>>(bins, size, counts);
}
