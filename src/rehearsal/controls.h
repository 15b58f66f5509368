// How tests make the simulated GPUs as awkward as real ones can be.
#pragma once

#include <atguard/detail/export.h>
#include <c10/core/Storage.h>
#include <c10/core/Stream.h>

#include <functional>
#include <vector>

namespace atguard::rehearsal {

enum class ThreadOrder : uint8_t { Forward, Reverse, Shuffled };
ATGUARD_API void set_thread_order(ThreadOrder order);

/// While on, atguard's kernels stay queued until the host waits, or until one of ATen's ops needs
/// their stream.
ATGUARD_API void hold_back(bool on);
ATGUARD_API size_t queued_kernels(c10::Stream stream);
/// Runs the oldest kernel that is held back. @returns false if there is none.
ATGUARD_API bool step(c10::Stream stream);

/// How often the host has waited for a GPU.
ATGUARD_API int64_t host_waits();

/// A dead stream loses its queue, and every use of it throws.
ATGUARD_API void set_dead(c10::Stream stream, bool dead);

struct Graph {
  std::vector<std::function<void()>> steps;
  /// Memory that was freed during the capture.
  std::vector<c10::Storage> pool;
};

/// Records what `work` queues on the current stream. Unlike CUDA, it also runs it.
ATGUARD_API Graph capture(const std::function<void()>& work);
ATGUARD_API void replay(const Graph& graph);

}  // namespace atguard::rehearsal
