// The simulated GPUs, in LibTorch's terms.
#pragma once

#include <c10/core/impl/VirtualGuardImpl.h>

#include "src/rehearsal/machine/devices.h"
#include "src/rehearsal/machine/failure.h"

namespace atguard::rehearsal {

/// Makes a failure of the simulated GPUs the error that LibTorch would throw.
template <class Call>
auto as_libtorch(const Call& call) {
  try {
    return call();
  } catch (const CudaFailure& failure) {
    TORCH_CHECK_WITH(OutOfMemoryError, failure.code() != Code::OutOfMemory, "CUDA ",
                     failure.what());
    TORCH_CHECK(false, "CUDA error: ", failure.what());
  }
}

inline c10::impl::VirtualGuardImpl gpus() { return c10::impl::VirtualGuardImpl{c10::kCUDA}; }

/// -1 is the current GPU. @throws c10::Error for one that does not exist.
inline c10::DeviceIndex valid_gpu(c10::DeviceIndex gpu) {
  if (gpu < 0) return gpus().getDevice().index();
  as_libtorch([&] { existing_gpu(gpu); });
  return gpu;
}

inline c10::Stream current_stream(c10::DeviceIndex gpu = -1) {
  return gpus().getStream({c10::kCUDA, valid_gpu(gpu)});
}

}  // namespace atguard::rehearsal
