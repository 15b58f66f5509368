#include "src/device/backend.h"

#include <ATen/detail/CUDAHooksInterface.h>
#include <c10/cuda/CUDAGraphsC10Utils.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <cuda.h>
#include <dlfcn.h>
#include <unistd.h>

#include <array>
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

/// Never destroyed while CUDA may run, so it does not free its event.
class CudaMarker final : public Marker {
 public:
  void set(c10::Stream stream, bool captured) override {
    device_ = stream.device_index();
    const c10::cuda::CUDAGuard on_device{device_};
    if (event_ == nullptr)
      C10_CUDA_CHECK(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming));
    C10_CUDA_CHECK(
        cudaEventRecordWithFlags(event_, c10::cuda::CUDAStream{stream}.stream(),
                                 captured ? cudaEventRecordExternal : cudaEventRecordDefault));
  }

  bool passed() override {
    const c10::cuda::CUDAGuard on_device{device_};
    const Relaxed relaxed;
    const cudaError_t progress = handled(cudaEventQuery(event_));
    if (progress == cudaErrorNotReady) return false;
    C10_CUDA_CHECK(progress);
    return true;
  }

  void wait() override {
    const c10::cuda::CUDAGuard on_device{device_};
    const Relaxed relaxed;
    C10_CUDA_CHECK(cudaEventSynchronize(event_));
  }

 private:
  cudaEvent_t event_ = nullptr;
  c10::DeviceIndex device_ = 0;
};

/// Zeros that the host and every GPU can address. The pages are ours rather than CUDA's, so they
/// can still be read after it has shut down.
template <class T>
std::pair<T*, T*> allocate_mapped(int count) {
  const auto page = static_cast<size_t>(getpagesize());
  const size_t bytes = (count * sizeof(T) + page - 1) / page * page;
  void* pages = operator new(bytes, std::align_val_t{page});
  std::memset(pages, 0, bytes);
  C10_CUDA_CHECK(cudaHostRegister(pages, bytes, cudaHostRegisterMapped | cudaHostRegisterPortable));
  T* mapped = nullptr;
  C10_CUDA_CHECK(cudaHostGetDevicePointer(&mapped, pages, 0));
  return {static_cast<T*>(pages), mapped};
}

/// A failed kernel makes every later call on its GPU fail. To wait for that whole GPU would void
/// any capture on it.
bool context_lives(c10::DeviceIndex device) {
  cudaStream_t stream = c10::cuda::getCurrentCUDAStream(device);
  const Relaxed relaxed;
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  const cudaError_t asking = handled(cudaStreamIsCapturing(stream, &status));
  if (asking == cudaErrorStreamCaptureImplicit || status != cudaStreamCaptureStatusNone)
    return true;
  return asking == cudaSuccess && handled(cudaStreamSynchronize(stream)) == cudaSuccess;
}

class CudaBackend final : public Backend {
 public:
  SlotMemory allocate_slots(c10::Device device, int count) override {
    const c10::cuda::CUDAGuard on_device{device};
    const Relaxed relaxed;
    // Not from LibTorch's allocator, which would count it, and might put it in a graph's pool.
    kernels::Verdict* verdicts = nullptr;
    if (handled(cudaMalloc(&verdicts, count * sizeof(kernels::Verdict))) != cudaSuccess) {
      verdicts = allocate_mapped<kernels::Verdict>(count).second;
    }
    const auto [reports, mapped_reports] = allocate_mapped<kernels::Report>(count);
    return {verdicts, reports, mapped_reports};
  }

  std::unique_ptr<Marker> make_marker() override { return std::make_unique<CudaMarker>(); }

  void launch(c10::Stream stream, int blocks, const kernels::Kernel& kernel) override {
    const c10::cuda::CUDAGuard on_device{stream.device()};
    kernels::launch(kernel, blocks, c10::cuda::CUDAStream{stream}.stream());
    C10_CUDA_KERNEL_LAUNCH_CHECK();
  }

  std::optional<CaptureId> capture_on(c10::Stream stream) override {
    const c10::cuda::CUDAGuard on_device{stream.device()};
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    unsigned long long id = 0;
    C10_CUDA_CHECK(cudaStreamGetCaptureInfo(c10::cuda::CUDAStream{stream}.stream(), &status, &id));
    return status == cudaStreamCaptureStatusNone ? std::nullopt : std::optional<CaptureId>{id};
  }

  void watch_graph(c10::Stream stream, std::atomic<bool>& gone) override {
    const c10::cuda::CUDAGuard on_device{stream.device()};
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    cudaGraph_t graph = nullptr;
    C10_CUDA_CHECK(
        cudaStreamGetCaptureInfo(c10::cuda::CUDAStream{stream}.stream(), &status, nullptr, &graph));
    cudaUserObject_t watcher = nullptr;
    C10_CUDA_CHECK(cudaUserObjectCreate(
        &watcher, &gone, [](void* flag) { *static_cast<std::atomic<bool>*>(flag) = true; }, 1,
        cudaUserObjectNoDestructorSync));
    C10_CUDA_CHECK(cudaGraphRetainUserObject(graph, watcher, 1, cudaGraphUserObjectMove));
  }

  /// The runtime would start CUDA to answer. The driver does not, and until it has been loaded and
  /// started there is no memory but the host's.
  std::optional<c10::Device> locate(const void* data) override {
    void* const driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (driver == nullptr) return c10::kCPU;
    const auto ask = reinterpret_cast<decltype(&cuPointerGetAttributes)>(
        dlsym(driver, "cuPointerGetAttributes"));
    std::array questions{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                         CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    unsigned type = 0;
    unsigned managed = 0;
    int ordinal = 0;
    std::array<void*, 3> answers{&type, &managed, &ordinal};
    const CUresult result = ask(questions.size(), questions.data(), answers.data(),
                                reinterpret_cast<CUdeviceptr>(data));
    dlclose(driver);
    if (result != CUDA_SUCCESS || type == 0) return c10::kCPU;
    if (type != CU_MEMORYTYPE_DEVICE || managed != 0) return std::nullopt;
    return c10::Device{c10::kCUDA, static_cast<c10::DeviceIndex>(ordinal)};
  }

  CudaState state() override {
    int version = 0;
    int devices = 0;
    handled(cudaDriverGetVersion(&version));
    const cudaError_t counting = handled(cudaGetDeviceCount(&devices));
    const CudaState state = state_of_driver(version, counting, devices);
    if (state != CudaState::Ready) return state;
    try {
      const c10::DeviceIndex current = c10::cuda::current_device();
      const bool in_use = at::detail::getCUDAHooks().hasPrimaryContext(current);
      return !in_use || context_lives(current) ? state : CudaState::ContextKilled;
    } catch (const c10::Error&) {
      return CudaState::ContextKilled;
    }
  }
};

constinit CudaBackend cuda_backend;

[[gnu::constructor]] void install() { set_backend(&cuda_backend); }

}  // namespace
}  // namespace atguard
