#include "src/rehearsal/memory.h"

#include <c10/core/CPUAllocator.h>
#include <c10/core/CachingDeviceAllocator.h>

#include <cstring>
#include <map>

#include "src/rehearsal/streams.h"
#include "src/support/process_wide.h"

namespace atguard::rehearsal {
namespace {

/// A device address holds its GPU's number, plus one, in bits that no host address uses. A host
/// read of it faults, as one of real device memory does.
constexpr int kTagShift = 52;
constexpr uintptr_t kTagMask = uintptr_t{3} << kTagShift;

using c10::CachingDeviceAllocator::DeviceStats;
using Usage = ProcessWide<std::array<DeviceStats, kGpus>>;
constexpr auto kAll = static_cast<size_t>(c10::CachingAllocator::StatType::AGGREGATE);

struct Block {
  c10::Storage host;
  size_t bytes;
  c10::DeviceIndex gpu;

  static void release(void* context) {
    const std::unique_ptr<Block> block{static_cast<Block*>(context)};
    (*Usage{})[block->gpu].allocated_bytes[kAll].decrease(block->bytes);
    free_after_queued_work(block->host);
  }
};

c10::Storage host_storage(size_t bytes) {
  return {c10::Storage::use_byte_size_t{}, static_cast<int64_t>(bytes),
          c10::GetDefaultCPUAllocator()};
}

class GpuAllocator final : public c10::DeviceAllocator {
 public:
  c10::DataPtr allocate(size_t bytes) override { return adopt(host_storage(bytes), current_gpu()); }
  void copy_data(void* to, const void* from, size_t bytes) const override {
    run_queued_work(current_stream());
    std::memcpy(host_address(to), host_address(from), bytes);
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
};

/// By the address at which each block starts.
using Pinned = ProcessWide<std::map<const void*, c10::Storage>>;

class PinnedAllocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(size_t bytes) override {
    c10::Storage host = host_storage(std::max<size_t>(bytes, 1));
    void* const data = host.mutable_data();
    Pinned{}->emplace(data, std::move(host));
    return {data, data, [](void* start) { Pinned{}->erase(start); }, c10::kCPU};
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

c10::DataPtr adopt(c10::Storage host, c10::DeviceIndex gpu) {
  const auto address = reinterpret_cast<uintptr_t>(host.data());
  const uintptr_t tag = address == 0 ? 0 : static_cast<uintptr_t>(gpu + 1) << kTagShift;
  const size_t bytes = host.nbytes();
  (*Usage{})[gpu].allocated_bytes[kAll].increase(bytes);
  return {reinterpret_cast<void*>(address | tag), new Block{std::move(host), bytes, gpu},
          &Block::release, c10::Device{c10::kCUDA, gpu}};
}

void* host_address(const void* address) {
  return reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(address) & ~kTagMask);
}

c10::Device device_of_address(const void* address) {
  const uintptr_t tag = (reinterpret_cast<uintptr_t>(address) & kTagMask) >> kTagShift;
  if (tag == 0) return c10::kCPU;
  return {c10::kCUDA, static_cast<c10::DeviceIndex>(tag - 1)};
}

c10::Allocator* pinned_allocator() {
  static auto* const allocator = new PinnedAllocator;
  return allocator;
}

bool is_pinned(const void* address) {
  const Pinned blocks;
  const auto after = blocks->upper_bound(address);
  if (after == blocks->begin()) return false;
  const auto& [start, host] = *std::prev(after);
  return std::less<const void*>{}(address, static_cast<const char*>(start) + host.nbytes());
}

}  // namespace atguard::rehearsal
