#pragma once

#include <driver_types.h>

#include "src/rehearsal/machine/streams.h"

namespace atguard::rehearsal {

/// The null handle is the default stream of `gpu`.
ATGUARD_API Stream stream_of(cudaStream_t handle, int gpu);

}  // namespace atguard::rehearsal
