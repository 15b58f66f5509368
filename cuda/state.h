#pragma once

#include <atguard/devices.h>
#include <driver_types.h>

namespace atguard {

/// Reads the answers of cudaDriverGetVersion and cudaGetDeviceCount. The runtime gives one error
/// for an absent driver and an old one; the version, 0 without a driver, tells them apart.
inline CudaState state_of_driver(int driver_version, cudaError_t counting, int devices) {
  if (driver_version == 0 || counting == cudaErrorStubLibrary) return CudaState::NoDriver;
  if (counting == cudaErrorInsufficientDriver || counting == cudaErrorSystemDriverMismatch ||
      counting == cudaErrorCompatNotSupportedOnDevice) {
    return CudaState::DriverTooOld;
  }
  return counting == cudaSuccess && devices > 0 ? CudaState::Ready : CudaState::NoVisibleGpu;
}

}  // namespace atguard
