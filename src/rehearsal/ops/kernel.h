// What stands at the CUDA dispatch key in place of an op's CUDA kernel.
#pragma once

#include <torch/library.h>

namespace atguard::rehearsal {

/// Views and allocations, which queue nothing.
bool is_host_work(const c10::FunctionSchema& schema);

/// Refuses what CUDA would, then runs the op's CPU kernel in the tensors' own memory.
torch::CppFunction kernel_on_twins(const c10::OperatorHandle& op);
/// Runs the op's code for any device, which calls other ops.
torch::CppFunction shared_kernel();
/// Says that the op cannot be simulated.
torch::CppFunction no_kernel();

}  // namespace atguard::rehearsal
