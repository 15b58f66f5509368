#include "src/device/backend.h"

#include <ATen/detail/CUDAHooksInterface.h>
#include <c10/cuda/CUDAGraphsC10Utils.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <unistd.h>

#include <cstring>

#include "cuda/launch.h"
#include "cuda/state.h"

namespace atguard {
namespace {

/// While any thread captures a graph, CUDA by default forbids all threads to allocate or to wait,
/// and voids the capture if one does. Neither is unsafe for memory and events of our own.
struct Relaxed {
  c10::cuda::CUDAStreamCaptureModeGuard mode{cudaStreamCaptureModeRelaxed};
};

/// Clears the runtime's last error, which LibTorch would otherwise blame on its next launch.
cudaError_t handled(cudaError_t error) {
  if (error != cudaSuccess) static_cast<void>(cudaGetLastError());
  return error;
}

class CudaBackend final : public Backend {
 public:
  SlotMemory allocate_slots(c10::Device device, int count) override {
    const c10::cuda::CUDAGuard on_device{device};
    const Relaxed relaxed;
    SlotMemory memory{};
    C10_CUDA_CHECK(cudaMalloc(&memory.verdicts, count * sizeof(kernels::Verdict)));

    // The pages are ours rather than CUDA's, so they can still be read after it has shut down.
    const auto page = static_cast<size_t>(getpagesize());
    const size_t bytes = (count * sizeof(kernels::Report) + page - 1) / page * page;
    void* pages = operator new(bytes, std::align_val_t{page});
    std::memset(pages, 0, bytes);
    C10_CUDA_CHECK(cudaHostRegister(pages, bytes, cudaHostRegisterMapped));
    memory.reports = static_cast<kernels::Report*>(pages);
    C10_CUDA_CHECK(cudaHostGetDevicePointer(&memory.mapped_reports, pages, 0));
    return memory;
  }

  void launch(c10::Stream stream, int blocks, const kernels::Kernel& kernel) override {
    const c10::cuda::CUDAGuard on_device{stream.device()};
    kernels::launch(kernel, blocks, c10::cuda::CUDAStream{stream}.stream());
    C10_CUDA_KERNEL_LAUNCH_CHECK();
  }

  bool capturing(c10::Stream stream) override {
    const c10::cuda::CUDAGuard on_device{stream.device()};
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    C10_CUDA_CHECK(cudaStreamIsCapturing(c10::cuda::CUDAStream{stream}.stream(), &status));
    return status != cudaStreamCaptureStatusNone;
  }

  bool finished(const c10::Event& event) override {
    const Relaxed relaxed;
    return event.query();
  }

  void wait(const c10::Event& event) override {
    const Relaxed relaxed;
    event.synchronize();
  }

  void* address(const void* data) override { return const_cast<void*>(data); }

  std::optional<c10::Device> locate(const void* data) override {
    cudaPointerAttributes attributes{};
    if (handled(cudaPointerGetAttributes(&attributes, data)) != cudaSuccess ||
        attributes.type == cudaMemoryTypeUnregistered) {
      return c10::kCPU;
    }
    if (attributes.type != cudaMemoryTypeDevice) return std::nullopt;
    return c10::Device{c10::kCUDA, static_cast<c10::DeviceIndex>(attributes.device)};
  }

  CudaState state() override {
    int version = 0;
    int devices = 0;
    handled(cudaDriverGetVersion(&version));
    const cudaError_t counting = handled(cudaGetDeviceCount(&devices));
    const CudaState state = state_of_driver(version, counting, devices);
    int current = 0;
    if (state != CudaState::Ready) return state;
    if (handled(cudaGetDevice(&current)) != cudaSuccess) return CudaState::ContextKilled;
    if (!at::detail::getCUDAHooks().hasPrimaryContext(static_cast<c10::DeviceIndex>(current))) {
      return state;
    }
    return handled(cudaDeviceSynchronize()) == cudaSuccess ? state : CudaState::ContextKilled;
  }
};

constinit CudaBackend cuda_backend;

[[gnu::constructor]] void install() { set_backend(&cuda_backend); }

}  // namespace
}  // namespace atguard
