#pragma once

#include <optional>

#include "cuda/verdict.h"
#include "src/plan/plan.h"
#include "src/rules/check.h"

namespace atguard::cpu {

/// Scans a tensor in host memory. @returns what is wrong with it, if anything.
std::optional<kernels::Finding> scan(const Check& check);

/// Scans the indices of a plan with one dimension or none, on this thread.
bool indices_are_good(const Plan& plan);

}  // namespace atguard::cpu
