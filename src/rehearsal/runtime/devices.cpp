// Discovery, properties and the current device.
#include <cstdio>

#include "src/rehearsal/machine/devices.h"
#include "src/rehearsal/machine/memory.h"
#include "src/rehearsal/runtime/functions.h"

namespace atguard::rehearsal {
namespace {

/// The limits are those of compute capability 9.0.
cudaDeviceProp properties_of(int gpu) {
  cudaDeviceProp p{};
  std::snprintf(p.name, sizeof(p.name), "atguard simulated GPU");
  p.uuid.bytes[sizeof(p.uuid.bytes) - 1] = static_cast<char>(existing_gpu(gpu) + 1);
  p.pciBusID = gpu + 1;
  p.major = 9;
  p.totalGlobalMem = kGpuBytes;
  p.totalConstMem = 64 << 10;
  p.l2CacheSize = 50 << 20;
  p.memoryBusWidth = 5120;
  p.multiProcessorCount = 132;
  p.warpSize = 32;
  p.maxThreadsPerBlock = p.maxThreadsDim[0] = p.maxThreadsDim[1] = 1024;
  p.maxThreadsDim[2] = 64;
  p.maxGridSize[0] = INT32_MAX;
  p.maxGridSize[1] = p.maxGridSize[2] = UINT16_MAX;
  p.maxThreadsPerMultiProcessor = 2048;
  p.maxBlocksPerMultiProcessor = 32;
  p.sharedMemPerBlock = 48 << 10;
  p.sharedMemPerBlockOptin = 227 << 10;
  p.sharedMemPerMultiprocessor = 228 << 10;
  p.regsPerBlock = p.regsPerMultiprocessor = 64 << 10;
  p.canMapHostMemory = p.unifiedAddressing = p.managedMemory = p.hostRegisterSupported = 1;
  p.canUseHostPointerForRegisteredMem = p.streamPrioritiesSupported = p.concurrentKernels = 1;
  return p;
}

size_t attribute_of(cudaDeviceAttr attribute, const cudaDeviceProp& p) {
  constexpr int kKilohertz = 1'000'000;
  const std::pair<cudaDeviceAttr, size_t> known[] = {
      {cudaDevAttrComputeCapabilityMajor, p.major},
      {cudaDevAttrComputeCapabilityMinor, p.minor},
      {cudaDevAttrPciBusId, p.pciBusID},
      {cudaDevAttrL2CacheSize, p.l2CacheSize},
      {cudaDevAttrGlobalMemoryBusWidth, p.memoryBusWidth},
      {cudaDevAttrMultiProcessorCount, p.multiProcessorCount},
      {cudaDevAttrWarpSize, p.warpSize},
      {cudaDevAttrMaxThreadsPerBlock, p.maxThreadsPerBlock},
      {cudaDevAttrMaxBlockDimX, p.maxThreadsDim[0]},
      {cudaDevAttrMaxBlockDimY, p.maxThreadsDim[1]},
      {cudaDevAttrMaxBlockDimZ, p.maxThreadsDim[2]},
      {cudaDevAttrMaxGridDimX, p.maxGridSize[0]},
      {cudaDevAttrMaxGridDimY, p.maxGridSize[1]},
      {cudaDevAttrMaxGridDimZ, p.maxGridSize[2]},
      {cudaDevAttrMaxThreadsPerMultiProcessor, p.maxThreadsPerMultiProcessor},
      {cudaDevAttrMaxBlocksPerMultiprocessor, p.maxBlocksPerMultiProcessor},
      {cudaDevAttrMaxSharedMemoryPerBlock, p.sharedMemPerBlock},
      {cudaDevAttrMaxSharedMemoryPerBlockOptin, p.sharedMemPerBlockOptin},
      {cudaDevAttrMaxSharedMemoryPerMultiprocessor, p.sharedMemPerMultiprocessor},
      {cudaDevAttrMaxRegistersPerBlock, p.regsPerBlock},
      {cudaDevAttrCanMapHostMemory, p.canMapHostMemory},
      {cudaDevAttrUnifiedAddressing, p.unifiedAddressing},
      {cudaDevAttrManagedMemory, p.managedMemory},
      {cudaDevAttrHostRegisterSupported, p.hostRegisterSupported},
      {cudaDevAttrCanUseHostPointerForRegisteredMem, p.canUseHostPointerForRegisteredMem},
      {cudaDevAttrMemoryPoolsSupported, p.memoryPoolsSupported},
      {cudaDevAttrComputeMode, cudaComputeModeDefault},
      {cudaDevAttrClockRate, kKilohertz},
      {cudaDevAttrMemoryClockRate, kKilohertz},
  };
  for (const auto& [key, value] : known) {
    if (key == attribute) return value;
  }
  throw refusal_of("device attribute " + std::to_string(attribute));
}

void get_properties(cudaDeviceProp* properties, int gpu) { out(properties) = properties_of(gpu); }

void get_attribute(int* value, cudaDeviceAttr attribute, int gpu) {
  out(value) = static_cast<int>(attribute_of(attribute, properties_of(gpu)));
}

void get_bus_id(char* text, int size, int gpu) {
  std::snprintf(&out(text), size, "0000:%02x:00.0", properties_of(gpu).pciBusID);
}

void get_count(int* count) { out(count) = kGpus; }
void get_device(int* gpu) { out(gpu) = current_gpu(); }

/// Asking does not start CUDA.
cudaError_t get_version(int* version) {
  if (version == nullptr) return cudaErrorInvalidValue;
  *version = CUDART_VERSION;
  return cudaSuccess;
}

void can_access_peer(int* can, int gpu, int peer) {
  existing_gpu(gpu);
  existing_gpu(peer);
  out(can) = 0;
}

void synchronize_device() {
  require_no_failed_launch();
  wait_for_gpu(current_gpu());
}

cudaError_t no_profiler_is_attached() { return cudaSuccess; }

}  // namespace

Functions device_functions() {
  return {ATGUARD_SIMULATED(cudaGetDeviceCount, get_count),
          ATGUARD_SIMULATED(cudaGetDevice, get_device),
          ATGUARD_SIMULATED(cudaSetDevice, set_current_gpu),
          ATGUARD_SIMULATED(cudaGetDeviceProperties, get_properties),
          ATGUARD_SIMULATED(cudaDeviceGetAttribute, get_attribute),
          ATGUARD_SIMULATED(cudaDeviceGetPCIBusId, get_bus_id),
          ATGUARD_SIMULATED(cudaDeviceCanAccessPeer, can_access_peer),
          ATGUARD_SIMULATED(cudaDeviceSynchronize, synchronize_device),
          ATGUARD_PLAIN(cudaProfilerStart, no_profiler_is_attached),
          ATGUARD_PLAIN(cudaProfilerStop, no_profiler_is_attached),
          ATGUARD_PLAIN(cudaDriverGetVersion, get_version),
          ATGUARD_PLAIN(cudaRuntimeGetVersion, get_version),
          ATGUARD_PLAIN(cuDriverGetVersion, get_version)};
}

}  // namespace atguard::rehearsal
