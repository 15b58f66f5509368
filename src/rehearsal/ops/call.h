// One call of an op on a simulated GPU: at once, or captured for a graph.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

namespace atguard::rehearsal {

struct TwinCall {
  const c10::OperatorHandle& op;
  const torch::jit::Stack& arguments;
  c10::Stream stream;
  /// The position of the argument that names a generator.
  std::optional<size_t> generator;

  /// @returns the results.
  torch::jit::Stack run() const;
  /// Only allocates the results, and leaves the work to the stream's capture.
  torch::jit::Stack capture() const;
  /// Queues an op whose result is its first argument, and which uses CPU tensors in place.
  torch::jit::Stack queue_in_place() const;
};

}  // namespace atguard::rehearsal
