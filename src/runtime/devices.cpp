#include <ATen/Context.h>
#include <atguard/devices.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include "src/device/backend.h"

namespace atguard {
namespace {

c10::DeviceIndex ordinal_of(c10::Device device) {
  return device.has_index() ? device.index() : best_device().index();
}

CudaState cuda_state() {
  if (!at::detail::getCUDAHooks().isBuilt()) {
    return ATGUARD_TORCH_HAS_CUDA ? CudaState::NotLinked : CudaState::CpuOnlyBuild;
  }
  if (backend() != nullptr) return backend()->state();
  // Without the CUDA toolkit, atguard has only LibTorch's word.
  if (!at::hasCUDA()) return CudaState::NoVisibleGpu;
  try {
    synchronize(c10::kCUDA);
    return CudaState::Ready;
  } catch (const c10::Error&) {
    return CudaState::ContextKilled;
  }
}

}  // namespace

c10::Device best_device() {
  return at::hasCUDA() ? c10::impl::VirtualGuardImpl{c10::kCUDA}.getDevice() : c10::kCPU;
}

MemoryStats memory_stats(c10::Device device) {
  if (!device.is_cuda() || !at::hasCUDA()) return {};
  c10::DeviceAllocator* allocator = c10::getDeviceAllocator(c10::kCUDA);
  if (!allocator->initialized()) return {};
  const auto stats = allocator->getDeviceStats(ordinal_of(device));
  constexpr auto kAll = static_cast<size_t>(c10::CachingAllocator::StatType::AGGREGATE);
  return {stats.allocated_bytes[kAll].current, stats.allocated_bytes[kAll].peak,
          stats.reserved_bytes[kAll].current, stats.reserved_bytes[kAll].peak};
}

void synchronize(c10::Device device) {
  if (device.is_cuda() && at::hasCUDA()) {
    c10::impl::VirtualGuardImpl{c10::kCUDA}.synchronizeDevice(ordinal_of(device));
  }
}

CudaStatus cuda_status() {
  switch (const CudaState state = cuda_state()) {
    case CudaState::Ready:
      return {state, "CUDA is ready", ""};
    case CudaState::CpuOnlyBuild:
      return {state, "this LibTorch is a CPU-only build",
              "install a CUDA build of LibTorch, then rebuild atguard and the program"};
    case CudaState::NotLinked:
      return {state, "this LibTorch has CUDA, but libtorch_cuda.so is not loaded",
              "link atguard::atguard, or put -Wl,--no-as-needed before -ltorch_cuda"};
    case CudaState::NoDriver:
      return {state, "no NVIDIA driver is installed",
              "install the NVIDIA driver; in a container, also pass the GPUs in"};
    case CudaState::DriverTooOld:
      return {state, "the NVIDIA driver does not support this LibTorch's CUDA version",
              "update the driver and reboot, or use a LibTorch built for an older CUDA"};
    case CudaState::NoVisibleGpu:
      return {state, "no GPU is visible", "check nvidia-smi and CUDA_VISIBLE_DEVICES"};
    case CudaState::ContextKilled:
      break;
  }
  return {CudaState::ContextKilled,
          "an earlier kernel failed, as in a device-side assert, and killed the CUDA context",
          "restart the process, and run it under an atguard::Guard to find the cause"};
}

}  // namespace atguard
