#pragma once

#include "src/plan/plan.h"

namespace atguard {

/// Walks the dimensions that are nearest in memory first, and merges those that then meet.
/// Duplicate indices keep their order. A GPU's plan changes only if its rows get longer.
void put_in_stride_order(Plan& plan, bool on_cpu);

}  // namespace atguard
