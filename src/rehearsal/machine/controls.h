// The controls that need nothing of LibTorch. Tests include src/rehearsal/controls.h.
#pragma once

#include <atguard/detail/export.h>

#include <cstdint>

namespace atguard::rehearsal {

enum class ThreadOrder : uint8_t { Forward, Reverse, Shuffled };
ATGUARD_API void set_thread_order(ThreadOrder order);

/// While on, atguard's kernels, replays and asynchronous copies stay queued until the host waits,
/// or until one of ATen's ops needs their stream.
ATGUARD_API void hold_back(bool on);

/// How often the host has waited for a GPU.
ATGUARD_API int64_t host_waits();

/// While on, no GPU has memory left to allocate.
ATGUARD_API void set_full(bool full);

/// Whether anything has called the CUDA runtime.
ATGUARD_API bool cuda_has_started();
ATGUARD_API bool has_context(int gpu);

}  // namespace atguard::rehearsal
