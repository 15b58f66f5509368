// Simulated device memory: host memory at an address that the host cannot use.
#pragma once

#include <c10/core/Storage.h>

namespace atguard::rehearsal {

inline constexpr c10::DeviceIndex kGpus = 2;

void install_memory();

/// Makes a CPU storage's memory a GPU's.
c10::DataPtr adopt(c10::Storage host, c10::DeviceIndex gpu);

/// Where the bytes at a device address really are. A host address stays as it is.
void* host_address(const void* address);
c10::Device device_of_address(const void* address);

c10::Allocator* pinned_allocator();
bool is_pinned(const void* address);

}  // namespace atguard::rehearsal
