// Simulated streams and events, and each thread's current GPU.
#pragma once

#include <c10/core/Storage.h>
#include <c10/core/Stream.h>

#include <functional>

namespace atguard::rehearsal {

void install_streams();

c10::DeviceIndex current_gpu();
/// -1 is the current GPU. @throws c10::Error for one that does not exist.
c10::DeviceIndex valid_gpu(c10::DeviceIndex gpu);
c10::Stream current_stream(c10::DeviceIndex gpu = -1);

/// Runs a kernel now, or later if work is held back.
void enqueue(c10::Stream stream, std::function<void()> kernel);
/// Lets the stream catch up, for work that must run at once. The host is not said to wait.
void run_queued_work(c10::Stream stream);
/// @throws c10::Error during a capture.
void wait_for(c10::Stream stream);
void wait_for_gpu(c10::DeviceIndex gpu);

bool is_capturing(c10::Stream stream);
/// Adds to the stream's capture some work that has just run.
void record(c10::Stream stream, std::function<void()> work);
bool any_stream_is_dead();

/// As with CUDA's caching allocator, kernels that are already queued may still use freed memory.
void free_after_queued_work(const c10::Storage& memory);

}  // namespace atguard::rehearsal
