#pragma once

#include <ATen/core/Generator.h>

namespace atguard::rehearsal {

/// A GPU's generator that draws from a CPU one, so that a seed gives the CPU's numbers.
at::Generator generator_over(at::Generator host, c10::DeviceIndex gpu);
/// The way back. @throws c10::Error for a CPU generator, as CUDA's kernels do.
at::Generator host_generator(const at::Generator& generator);

}  // namespace atguard::rehearsal
