// Simulated device memory: host memory at an address that the host cannot use.
#pragma once

#include <atguard/detail/export.h>

#include <cstddef>
#include <cstdint>
#include <optional>

#include "src/rehearsal/machine/devices.h"

namespace atguard::rehearsal {

inline constexpr size_t kGpuBytes = size_t{80} << 30;

/// A device address holds this, plus its GPU's number, in bits that no host address uses. A host
/// read of it faults, as one of real device memory does.
inline constexpr uintptr_t kAddressTag = 0x4D50;
inline constexpr int kAddressBits = 48;

/// The GPU that a device address belongs to, by its bits alone.
inline std::optional<int> gpu_of(const void* address) {
  const uintptr_t gpu = (reinterpret_cast<uintptr_t>(address) >> kAddressBits) - kAddressTag;
  return gpu < kGpus ? std::optional{static_cast<int>(gpu)} : std::nullopt;
}

/// Where the bytes at a device address really are. A host address stays as it is.
inline void* host_address(const void* address) {
  const uintptr_t mask = gpu_of(address) ? (uintptr_t{1} << kAddressBits) - 1 : ~uintptr_t{0};
  return reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(address) & mask);
}

enum class Memory : uint8_t { Device, Managed, Pinned, Registered };

struct Allocation {
  Memory kind;
  int gpu;
  const void* start;
  size_t bytes;
};

/// Belongs to the current GPU. No bytes give null.
ATGUARD_API void* allocate_memory(Memory kind, size_t bytes);
void register_memory(void* start, size_t bytes);
/// Work that is already queued, and a graph that is being captured, may still use the memory.
ATGUARD_API void release_memory(void* start);

/// The allocation that holds all of a range.
ATGUARD_API std::optional<Allocation> allocation_of(const void* address, size_t bytes = 1);
size_t bytes_in_use(int gpu);

}  // namespace atguard::rehearsal
