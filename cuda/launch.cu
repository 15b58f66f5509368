#include "cuda/launch.h"

namespace atguard::kernels {
namespace {

// __grid_constant__ lets a body index its own arrays without a copy of it in local memory.
template <class Body>
__global__ void __maxnreg__(kMaxRegisters<Body>) run(const __grid_constant__ Body body) {
  body(Thread{int64_t{blockIdx.x} * kBlockThreads + threadIdx.x,
              int64_t{gridDim.x} * kBlockThreads});
}

}  // namespace

void launch(const Kernel& kernel, int blocks, cudaStream_t stream) {
  std::visit([&](const auto& body) { run<<<blocks, kBlockThreads, 0, stream>>>(body); }, kernel);
}

}  // namespace atguard::kernels
