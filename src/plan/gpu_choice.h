#pragma once

#include "src/plan/plan.h"

namespace atguard {

/// Whether a GPU kernel of ours gives what ATen's would, as repeatably, and no slower.
bool suits_gpu(const Plan& plan);

/// The widest word, up to 16 bytes, that every address in the plan is a multiple of.
int64_t word_bytes(const Plan& plan);

}  // namespace atguard
