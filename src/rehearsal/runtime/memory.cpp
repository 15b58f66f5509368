// Allocations, copies and fills.
#include "src/rehearsal/machine/memory.h"

#include <algorithm>
#include <cstring>

#include "src/rehearsal/machine/graphs.h"
#include "src/rehearsal/runtime/functions.h"

namespace atguard::rehearsal {
namespace {

template <Memory Kind, class... Flags>
void allocate(void** start, size_t bytes, Flags... /*flags*/) {
  unsafe_call();
  out(start) = allocate_memory(Kind, bytes);
}

template <Code Otherwise, Memory... Kinds>
void release(void* start) {
  use_gpu(current_gpu());
  if (start == nullptr) return;
  unsafe_call();
  const std::optional<Allocation> allocation = allocation_of(start);
  require(allocation && allocation->start == start && ((allocation->kind == Kinds) || ...),
          Otherwise);
  catch_up_gpu(allocation->gpu);
  release_memory(start);
}

void host_register(void* start, size_t bytes, unsigned /*flags*/) {
  unsafe_call();
  register_memory(start, bytes);
}

void get_mapped_address(void** mapped, void* host, unsigned /*flags*/) {
  require(!gpu_of(host) && allocation_of(host), Code::InvalidValue);
  out(mapped) = host;
}

void get_pointer_attributes(cudaPointerAttributes* attributes, const void* address) {
  out(attributes) = {};
  attributes->device = cudaInvalidDeviceId;
  const std::optional<Allocation> allocation = allocation_of(address);
  if (!allocation) return;
  attributes->type = cudaMemoryTypeHost;
  if (allocation->kind == Memory::Device) attributes->type = cudaMemoryTypeDevice;
  if (allocation->kind == Memory::Managed) attributes->type = cudaMemoryTypeManaged;
  attributes->device = allocation->gpu;
  attributes->devicePointer = const_cast<void*>(address);
  if (allocation->kind != Memory::Device) attributes->hostPointer = attributes->devicePointer;
}

void get_memory_info(size_t* free, size_t* total) {
  out(free) = kGpuBytes - bytes_in_use(use_gpu(current_gpu()));
  out(total) = kGpuBytes;
}

/// One side of a copy.
struct Rows {
  char* data;
  size_t pitch;
  bool pageable;
};

Rows rows_at(const void* address, size_t pitch, size_t width, size_t height) {
  const bool known = allocation_of(address, pitch * (height - 1) + width).has_value();
  require(address != nullptr && width <= pitch && (known || !gpu_of(address)), Code::InvalidValue);
  return {static_cast<char*>(host_address(address)), pitch, !known};
}

void copy_rows_async(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                     size_t height, cudaMemcpyKind /*kind*/, cudaStream_t handle) {
  require_no_failed_launch();
  if (width == 0 || height == 0) return;
  const Stream stream = stream_of(handle);
  const Rows target = rows_at(to, to_pitch, width, height);
  const Rows source = rows_at(from, from_pitch, width, height);
  enqueue(stream, [=] {
    for (size_t row = 0; row < height; ++row) {
      std::memmove(target.data + row * target.pitch, source.data + row * source.pitch, width);
    }
  });
  // CUDA is done with pageable memory when the call returns.
  if (target.pageable || source.pageable) catch_up(stream);
}

void copy_async(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                cudaStream_t stream) {
  copy_rows_async(to, bytes, from, bytes, bytes, 1, kind, stream);
}

void copy_peer_async(void* to, int to_gpu, const void* from, int from_gpu, size_t bytes,
                     cudaStream_t stream) {
  use_gpu(to_gpu);
  use_gpu(from_gpu);
  copy_async(to, from, bytes, cudaMemcpyDeviceToDevice, stream);
}

void copy_rows(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
               size_t height, cudaMemcpyKind kind) {
  unsafe_call();
  copy_rows_async(to, to_pitch, from, from_pitch, width, height, kind, nullptr);
  if (!gpu_of(to) || !gpu_of(from)) wait_for(stream_of(nullptr));
}

void copy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  copy_rows(to, bytes, from, bytes, bytes, 1, kind);
}

void fill_async(void* start, int value, size_t bytes, cudaStream_t stream) {
  if (bytes == 0) return;
  require(allocation_of(start, bytes).has_value(), Code::InvalidValue);
  enqueue(stream_of(stream), [=] { std::memset(host_address(start), value, bytes); });
}

void fill(void* start, int value, size_t bytes) {
  unsafe_call();
  fill_async(start, value, bytes, nullptr);
}

}  // namespace

Functions memory_functions() {
  using enum Memory;
  return {ATGUARD_SIMULATED(cudaMalloc, allocate<Device>),
          ATGUARD_SIMULATED(cudaMallocManaged, (allocate<Managed, unsigned>)),
          ATGUARD_SIMULATED(cudaMallocHost, allocate<Pinned>),
          ATGUARD_SIMULATED(cudaHostAlloc, (allocate<Pinned, unsigned>)),
          ATGUARD_SIMULATED(cudaHostRegister, host_register),
          ATGUARD_SIMULATED(cudaFree, (release<Code::InvalidValue, Device, Managed>)),
          ATGUARD_SIMULATED(cudaFreeHost, (release<Code::InvalidValue, Pinned>)),
          ATGUARD_SIMULATED(cudaHostUnregister, (release<Code::NotRegistered, Registered>)),
          ATGUARD_SIMULATED(cudaHostGetDevicePointer, get_mapped_address),
          ATGUARD_SIMULATED(cudaPointerGetAttributes, get_pointer_attributes),
          ATGUARD_SIMULATED(cudaMemGetInfo, get_memory_info),
          ATGUARD_SIMULATED(cudaMemcpy, copy),
          ATGUARD_SIMULATED(cudaMemcpyAsync, copy_async),
          ATGUARD_SIMULATED(cudaMemcpy2D, copy_rows),
          ATGUARD_SIMULATED(cudaMemcpy2DAsync, copy_rows_async),
          ATGUARD_SIMULATED(cudaMemcpyPeerAsync, copy_peer_async),
          ATGUARD_SIMULATED(cudaMemset, fill),
          ATGUARD_SIMULATED(cudaMemsetAsync, fill_async)};
}

}  // namespace atguard::rehearsal
