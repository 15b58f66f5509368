// The commonest plans, in one pass: a contiguous index picks among adjacent rows.
#pragma once

#include "src/plan/plan.h"

namespace atguard::cpu {

bool is_packed(const Plan& plan);
/// On this thread. @returns false on meeting a bad index.
bool run_packed(const Plan& plan);

}  // namespace atguard::cpu
