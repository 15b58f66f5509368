#pragma once

#include "src/plan/plan.h"

namespace atguard::cpu {

/// Carries a plan out on ATen's threads. Duplicate indices take effect in order.
/// @returns false on meeting a bad index, which it does not follow. Part of the work may be done by
/// then, so scan first unless the result is fresh.
bool run(const Plan& plan);

/// Where the table is small beside its indices, a backup costs less than a scan: this runs a write
/// with no scan, and undoes it on meeting a bad index. @returns false if the table is as it was.
bool try_with_backup(const Plan& plan);

}  // namespace atguard::cpu
