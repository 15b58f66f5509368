// 16-bit sums that are rounded once, for any plan: the terms meet in a float shadow of the table.
#pragma once

#include "src/plan/job.h"

namespace atguard::cpu {

/// Abandons the job if the table holds a NaN, or would.
/// @returns false, with nothing written, if an index is bad.
bool sum_in_shadow(Job& job);

}  // namespace atguard::cpu
