#include "src/rehearsal/machine/memory.h"

#include <array>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>

#include "src/rehearsal/machine/controls.h"
#include "src/rehearsal/machine/exclusive.h"
#include "src/rehearsal/machine/failure.h"
#include "src/rehearsal/machine/streams.h"

namespace atguard::rehearsal {
namespace {

constexpr size_t kAlignment = 256;
/// Fresh device memory may hold anything. This much of it is made to.
constexpr size_t kScribbledBytes = size_t{64} << 10;

struct Block {
  Allocation allocation;
  std::shared_ptr<void> owner;
};

struct Heap {
  std::map<uintptr_t, Block> blocks;
  std::array<size_t, kGpus> used{};
  bool full = false;

  size_t used_of(int gpu) const { return full ? kGpuBytes : used[gpu]; }

  void add(const Allocation& allocation, std::shared_ptr<void> owner) {
    if (allocation.kind == Memory::Device) used[allocation.gpu] += allocation.bytes;
    blocks[reinterpret_cast<uintptr_t>(allocation.start)] = {allocation, std::move(owner)};
  }

  /// The last block that starts at or before an address, and the offset of its end from there.
  std::pair<const Block*, int64_t> before(uintptr_t address) const {
    const auto after = blocks.upper_bound(address);
    if (after == blocks.begin()) return {nullptr, -1};
    const auto& [start, block] = *std::prev(after);
    return {&block, static_cast<int64_t>(start + block.allocation.bytes - address)};
  }
};

}  // namespace

void* allocate_memory(Memory kind, size_t bytes) {
  const int gpu = use_gpu(current_gpu());
  if (bytes == 0) return nullptr;
  const Exclusive<Heap> heap;
  require(kind != Memory::Device || bytes <= kGpuBytes - heap->used_of(gpu), Code::OutOfMemory);
  void* host = nullptr;
  require(posix_memalign(&host, kAlignment, bytes) == 0, Code::OutOfMemory);
  std::memset(host, 0xAB, std::min(bytes, kScribbledBytes));
  const uintptr_t tag = kind == Memory::Device ? (kAddressTag + gpu) << kAddressBits : 0;
  auto* const start = reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(host) | tag);
  heap->add({kind, gpu, start, bytes}, {host, std::free});
  return start;
}

void register_memory(void* start, size_t bytes) {
  require(start != nullptr && bytes != 0 && !gpu_of(start), Code::InvalidValue);
  const Exclusive<Heap> heap;
  const auto [last, beyond] = heap->before(reinterpret_cast<uintptr_t>(start) + bytes - 1);
  require(last == nullptr || beyond + static_cast<int64_t>(bytes) <= 1, Code::AlreadyRegistered);
  heap->add({Memory::Registered, use_gpu(current_gpu()), start, bytes}, nullptr);
}

void release_memory(void* start) {
  std::shared_ptr<void> owner;
  {
    const Exclusive<Heap> heap;
    auto entry = heap->blocks.extract(reinterpret_cast<uintptr_t>(start));
    if (entry.empty()) return;
    const Allocation& allocation = entry.mapped().allocation;
    if (allocation.kind == Memory::Device) heap->used[allocation.gpu] -= allocation.bytes;
    owner = std::move(entry.mapped().owner);
  }
  keep_for_queued_work(owner);
}

std::optional<Allocation> allocation_of(const void* address, size_t bytes) {
  const Exclusive<Heap> heap;
  const auto [block, room] = heap->before(reinterpret_cast<uintptr_t>(address));
  if (room < 0 || static_cast<size_t>(room) < bytes) return std::nullopt;
  return block->allocation;
}

size_t bytes_in_use(int gpu) { return Exclusive<Heap>{}->used_of(gpu); }

void set_full(bool full) { Exclusive<Heap>{}->full = full; }

}  // namespace atguard::rehearsal
