#include "tests/support/fixture.h"
#include "tests/support/runtime_calls.h"

#ifdef ATGUARD_CUDA
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDAGuard.h>
#endif

namespace atguard::test {

int64_t waits() { return runtime_calls().waits; }

#ifdef ATGUARD_CUDA
std::function<void()> capture(const std::function<void()>& work) {
  synchronize(at::kCUDA);
  const c10::cuda::CUDAStreamGuard side{c10::cuda::getStreamFromPool()};
  auto graph = std::make_shared<at::cuda::CUDAGraph>();
  graph->capture_begin();
  work();
  graph->capture_end();
  return [graph] { graph->replay(); };
}
#else
std::function<void()> capture(const std::function<void()>& /*work*/) {
  throw std::logic_error{"graphs need a build with ATGUARD_CUDA"};
}
#endif

}  // namespace atguard::test
