// Counts what a program asks of the CUDA runtime, be that the real one or the simulated one.
#pragma once

#include <cstdint>

namespace atguard::test {

struct RuntimeCalls {
  /// Kernels, copies, fills and graph replays.
  int64_t launches;
  /// For an event, a stream or a whole GPU.
  int64_t waits;
  int64_t waits_for_a_gpu;
};

/// On all threads, since the program began.
RuntimeCalls runtime_calls();

template <class Work>
RuntimeCalls runtime_calls_in(const Work& work) {
  const RuntimeCalls before = runtime_calls();
  work();
  const RuntimeCalls after = runtime_calls();
  return {after.launches - before.launches, after.waits - before.waits,
          after.waits_for_a_gpu - before.waits_for_a_gpu};
}

}  // namespace atguard::test
