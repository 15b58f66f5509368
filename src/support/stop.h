#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>

namespace atguard {

/// Ends the process over a fault found while a library loads, where nobody can catch an exception.
[[noreturn]] inline void stop(const std::string& reason) {
  std::fputs(("atguard: " + reason + "\n").c_str(), stderr);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace atguard
