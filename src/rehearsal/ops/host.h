// Running an op's CPU kernel as CUDA's would run.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

namespace atguard::rehearsal {

/// Whether the op changes an argument. Batch norm does so without saying it in its schema.
bool is_written(const c10::Argument& argument);

/// Replaces the arguments, which are on the CPU, by the results. Where the CPU has no kernel for
/// 16-bit floats, or a slow one, it computes in float.
void run_on_cpu(const c10::OperatorHandle& op, torch::jit::Stack& stack);

}  // namespace atguard::rehearsal
