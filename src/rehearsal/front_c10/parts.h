// The stand-ins for c10's interfaces.
#pragma once

#include <ATen/core/Generator.h>
#include <c10/core/Allocator.h>

namespace atguard::rehearsal {

/// Makes LibTorch's questions about CUDA, such as is_available(), describe the simulated GPUs.
/// @returns false if it is too late.
bool install_hooks();
void install_streams();
void install_memory();
/// From here on, atguard launches its kernels on the simulated GPUs.
void install_backend();

c10::Allocator* pinned_allocator();
bool is_pinned(const void* address);
c10::Device device_of_address(const void* address);

/// A GPU's generator that draws from a CPU one, so that a seed gives the CPU's numbers.
at::Generator generator_over(at::Generator host, c10::DeviceIndex gpu);

}  // namespace atguard::rehearsal
