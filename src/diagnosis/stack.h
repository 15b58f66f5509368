#pragma once

#include <memory>
#include <vector>

namespace atguard {

/// Innermost first.
using ReturnAddresses = std::vector<void*>;

/// The top of this thread's stack. Unwinding takes microseconds, but a training loop comes by the
/// same few stacks again and again, and one that has been seen before takes nanoseconds.
std::shared_ptr<const ReturnAddresses> return_addresses();

}  // namespace atguard
