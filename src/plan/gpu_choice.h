#pragma once

#include "src/plan/plan.h"

namespace atguard {

/// Whether a GPU kernel of ours gives what ATen's would, as repeatably, and no slower.
bool suits_gpu(const Plan& plan);

}  // namespace atguard
