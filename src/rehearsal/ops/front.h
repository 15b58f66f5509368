// What differs between the two ways in which LibTorch meets the simulated GPUs: through the CUDA
// runtime (front_cuda), or through stand-ins for c10's interfaces (front_c10).
#pragma once

#include <ATen/core/Generator.h>
#include <c10/core/Stream.h>

#include <functional>

#include "src/rehearsal/machine/streams.h"

namespace atguard::rehearsal {

/// @returns false if LibTorch has already looked for CUDA, and found none.
bool install_front();
/// Whether LibTorch's own CUDA code for allocations, views and transfers can run.
bool has_runtime();

Stream simulated(c10::Stream stream);
/// Throws an error that an earlier CUDA call left behind, as each of ATen's launches would.
void check_last_error();

/// A CPU kernel that draws random numbers.
using Draw = std::function<void(const at::Generator& host)>;
/// Runs it on the next numbers of a GPU's generator.
void draw_from(const at::Generator& generator, const Draw& kernel);
/// Under a capture: runs `trial` to see how many numbers the op takes, and sets them aside in each
/// replay. @returns what runs a kernel on them.
std::function<void(const Draw&)> reserve_draws(const at::Generator& generator, const Draw& trial);

}  // namespace atguard::rehearsal
