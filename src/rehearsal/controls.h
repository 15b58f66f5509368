// How tests make the simulated GPUs as awkward as real ones can be. Those declared here need the
// target atguard_rehearsal_ops as well as atguard::rehearsal.
#pragma once

#include <c10/core/Stream.h>

#include <functional>

#include "src/rehearsal/machine/controls.h"

namespace atguard::rehearsal {

ATGUARD_API size_t queued_kernels(c10::Stream stream);
/// Runs the oldest kernel that is held back. @returns false if there is none.
ATGUARD_API bool step(c10::Stream stream);

/// A dead stream loses its queue, and every use of it throws.
ATGUARD_API void set_dead(c10::Stream stream, bool dead);

/// Only where there is no simulated runtime, and so no CUDAGraph: captures what `work` queues on a
/// new stream. @returns what replays it on the current stream.
ATGUARD_API std::function<void()> capture(const std::function<void()>& work);

/// Only on the simulated runtime. While on, ATen's real CUDA host code runs in place of the twins,
/// and its kernels are skipped: results have CUDA's dtypes and strides, but no values. No other
/// thread may dispatch during the change.
extern "C" ATGUARD_API void atguard_rehearsal_set_oracle(bool on);

}  // namespace atguard::rehearsal
