#pragma once

#include "src/cpu/kernel.h"

namespace atguard::cpu {

/// Carries a plan out on ATen's threads. Duplicate indices take effect in order.
/// @returns false on meeting a bad index, which it does not follow. Part of the work may be done by
/// then.
bool move(const Plan& plan, const Kernel& kernel);

}  // namespace atguard::cpu
