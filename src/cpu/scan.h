#pragma once

#include <optional>

#include "cuda/verdict.h"
#include "src/rules/check.h"

namespace atguard::cpu {

/// Scans a tensor in host memory. @returns what is wrong with it, if anything.
std::optional<kernels::Finding> scan(const Check& check);

}  // namespace atguard::cpu
