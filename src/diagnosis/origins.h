// Options::trace_origins: where each live tensor was made, and what became of its transfers.
#pragma once

#include <ATen/core/Tensor.h>

#include <string>

namespace atguard {

/// These nest.
void start_tracing();
void stop_tracing();

struct History {
  /// Such as "zeros at forward(), net.cpp:12". Empty if it was not traced.
  std::string made_by;
  /// The place of a to() on the tensor whose result was dropped unused.
  std::optional<std::string> dropped_transfer;
};

History history_of(const at::Tensor& tensor);

}  // namespace atguard
