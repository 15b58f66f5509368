#include <ATen/CPUGeneratorImpl.h>
#include <ATen/detail/CUDAHooksInterface.h>

#include "src/rehearsal/front_c10/parts.h"
#include "src/rehearsal/ops/gpus.h"

namespace atguard::rehearsal {
namespace {

using c10::DeviceIndex;

struct Hooks final : at::CUDAHooksInterface {
  void init() const override {}
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
  bool hasCUDA() const override { return true; }
  bool hasPrimaryContext(DeviceIndex /*gpu*/) const override { return true; }
  std::string showConfig() const override { return "  - CUDA is simulated by atguard\n"; }

  int getNumGPUs() const override { return kGpus; }
  DeviceIndex deviceCount() const override { return kGpus; }
  DeviceIndex current_device() const override { return valid_gpu(-1); }
  DeviceIndex getCurrentDevice() const override { return valid_gpu(-1); }
  void setCurrentDevice(DeviceIndex gpu) const override { exchangeDevice(gpu); }
  DeviceIndex maybeExchangeDevice(DeviceIndex gpu) const override { return exchangeDevice(gpu); }
  DeviceIndex exchangeDevice(DeviceIndex gpu) const override {
    return gpus().exchangeDevice({c10::kCUDA, gpu}).index();
  }
  void deviceSynchronize(DeviceIndex gpu) const override { gpus().synchronizeDevice(gpu); }

  c10::Allocator* getCUDADeviceAllocator() const override { return c10::GetAllocator(c10::kCUDA); }
  c10::Allocator* getPinnedMemoryAllocator() const override { return pinned_allocator(); }
  bool isPinnedPtr(const void* data) const override { return is_pinned(data); }
  c10::Device getDeviceFromPtr(void* data) const override {
    const c10::Device device = device_of_address(data);
    TORCH_CHECK(data == nullptr || device.is_cuda() || is_pinned(data),
                "atguard: rehearsal: this pointer is to host memory, not to a GPU's");
    return device.is_cuda() ? device : c10::Device{c10::kCUDA, valid_gpu(-1)};
  }

  const at::Generator& getDefaultGenerator(DeviceIndex gpu) const override {
    static const std::array<at::Generator, kGpus> kDefaults{
        generator_over(at::detail::getDefaultCPUGenerator(), 0),
        generator_over(at::detail::getDefaultCPUGenerator(), 1)};
    return kDefaults[valid_gpu(gpu)];
  }
  at::Generator getNewGenerator(DeviceIndex gpu) const override {
    return generator_over(at::detail::createCPUGenerator(), valid_gpu(gpu));
  }
};

}  // namespace

bool install_hooks() {
  at::CUDAHooksRegistry()->Register(
      "CUDAHooks", [](at::CUDAHooksArgs /*none*/) { return std::make_unique<Hooks>(); },
      c10::REGISTRY_PREFERRED);
  // LibTorch keeps the first hooks that it is asked for.
  return dynamic_cast<const Hooks*>(&at::detail::getCUDAHooks()) != nullptr;
}

}  // namespace atguard::rehearsal
