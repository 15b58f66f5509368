#pragma once

#include <atguard/detail/export.h>

#include <string>
#include <vector>

namespace atguard {

/// One row of the table of guarded ops.
struct GuardedOp {
  /// The name that errors use.
  std::string name;
  /// The legal values, in words.
  std::string legal;
  /// Which kernel does the work after the check.
  std::string kernel;
  /// Whether the host waits in Deferred mode.
  std::string deferred;
  /// The hooked overloads of the LibTorch in use, such as "aten::gather.out".
  std::vector<std::string> overloads;
};

ATGUARD_API std::vector<GuardedOp> guarded_ops();

}  // namespace atguard
