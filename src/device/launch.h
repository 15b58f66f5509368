// Turns plans into kernels and grids. Plain host code, the same for both backends.
#pragma once

#include <c10/core/Stream.h>

#include "cuda/scan.h"
#include "src/plan/plan.h"

namespace atguard::device {

c10::Stream current_stream(c10::Device device);

/// @returns whether the scan writes its own summary.
bool launch_scan(c10::Stream stream, const kernels::Scan& scan);
void launch_summary(c10::Stream stream, const kernels::Scan& scan);

/// What a move does after each verdict. Without a verdict it takes the good one.
struct Gate {
  const kernels::Verdict* verdict;
  Action if_good;
  Action if_bad = Action::None;
};

void launch_move(c10::Stream stream, const Gate& gate, const Plan& plan);

}  // namespace atguard::device
