// Questions about devices that compile, link and run on every build of LibTorch.
#pragma once

#include <atguard/detail/export.h>
#include <c10/core/Device.h>

#include <cstdint>
#include <string>

namespace atguard {

/// The current GPU if CUDA is usable, else the CPU.
ATGUARD_API c10::Device best_device();

/// In bytes, as LibTorch's caching allocator counts them.
struct MemoryStats {
  int64_t allocated = 0;
  int64_t peak_allocated = 0;
  int64_t reserved = 0;
  int64_t peak_reserved = 0;
};

/// All zeros for the CPU, and for a GPU that is absent or not yet in use.
ATGUARD_API MemoryStats memory_stats(c10::Device device);

/// Waits for all work on a GPU. Does nothing for the CPU, or when there is no GPU.
ATGUARD_API void synchronize(c10::Device device);

enum class CudaState : uint8_t {
  Ready,
  CpuOnlyBuild,
  NotLinked,
  NoDriver,
  DriverTooOld,
  NoVisibleGpu,
  ContextKilled,
};

struct CudaStatus {
  CudaState state;
  std::string description;
  /// Empty when ready.
  std::string remedy;

  explicit operator bool() const { return state == CudaState::Ready; }
};

/// Whether CUDA works, and if not, why. Waits for the current stream if its GPU is in use, unless
/// that stream is capturing a graph.
ATGUARD_API CudaStatus cuda_status();

}  // namespace atguard
