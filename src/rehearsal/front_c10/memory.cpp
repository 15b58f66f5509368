#include "src/rehearsal/machine/memory.h"

#include <c10/core/CachingDeviceAllocator.h>

#include <cstring>

#include "src/rehearsal/front_c10/parts.h"
#include "src/rehearsal/machine/exclusive.h"
#include "src/rehearsal/ops/front.h"
#include "src/rehearsal/ops/gpus.h"

namespace atguard::rehearsal {
namespace {

using c10::CachingDeviceAllocator::DeviceStats;
using Usage = Exclusive<std::array<DeviceStats, kGpus>>;
constexpr auto kAll = static_cast<size_t>(c10::CachingAllocator::StatType::AGGREGATE);

class GpuAllocator final : public c10::DeviceAllocator {
 public:
  c10::DataPtr allocate(size_t bytes) override {
    void* const data = as_libtorch([&] { return allocate_memory(Memory::Device, bytes); });
    const c10::DeviceIndex gpu = valid_gpu(-1);
    (*Usage{})[gpu].allocated_bytes[kAll].increase(bytes);
    return {data, data, release, c10::Device{c10::kCUDA, gpu}};
  }
  c10::DeleterFnPtr raw_deleter() const override { return release; }
  void copy_data(void* to, const void* from, size_t bytes) const override {
    as_libtorch([&] {
      enqueue(simulated(current_stream()),
              [=] { std::memcpy(host_address(to), host_address(from), bytes); });
    });
  }

  bool initialized() override { return true; }
  void emptyCache(c10::MempoolId_t /*pool*/) override {}
  void recordStream(const c10::DataPtr& /*data*/, c10::Stream /*stream*/) override {}
  DeviceStats getDeviceStats(c10::DeviceIndex gpu) override {
    DeviceStats stats = (*Usage{})[valid_gpu(gpu)];
    stats.reserved_bytes = stats.allocated_bytes;
    return stats;
  }
  void resetAccumulatedStats(c10::DeviceIndex gpu) override {
    (*Usage{})[valid_gpu(gpu)].allocated_bytes[kAll].reset_accumulated();
  }
  void resetPeakStats(c10::DeviceIndex gpu) override {
    (*Usage{})[valid_gpu(gpu)].allocated_bytes[kAll].reset_peak();
  }

 private:
  static void release(void* data) {
    const std::optional<Allocation> allocation = allocation_of(data);
    if (!allocation) return;
    (*Usage{})[allocation->gpu].allocated_bytes[kAll].decrease(allocation->bytes);
    release_memory(data);
  }
};

class PinnedAllocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(size_t bytes) override {
    void* const data =
        as_libtorch([&] { return allocate_memory(Memory::Pinned, std::max<size_t>(bytes, 1)); });
    return {data, data, release_memory, c10::kCPU};
  }
  void copy_data(void* to, const void* from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }
};

}  // namespace

void install_memory() {
  static auto* const allocator = new GpuAllocator;
  c10::SetAllocator(c10::kCUDA, allocator, /*priority=*/1);
}

c10::Device device_of_address(const void* address) {
  const std::optional<int> gpu = gpu_of(address);
  return gpu ? c10::Device{c10::kCUDA, static_cast<c10::DeviceIndex>(*gpu)} : c10::kCPU;
}

c10::Allocator* pinned_allocator() {
  static auto* const allocator = new PinnedAllocator;
  return allocator;
}

bool is_pinned(const void* address) { return !gpu_of(address) && allocation_of(address); }

}  // namespace atguard::rehearsal
