// Turns plans into kernels and grids. Plain host code, the same for both backends.
#pragma once

#include <c10/core/Stream.h>

#include "cuda/scan.h"
#include "src/plan/plan.h"

namespace atguard::device {

c10::Stream current_stream(c10::Device device);

void launch_scan(c10::Stream stream, const kernels::Scan& scan);

/// Queues a plan behind the gate of `scan`, which may be empty for an open gate.
void launch_move(c10::Stream stream, const kernels::Scan& scan, const Plan& plan, Action if_good,
                 Action if_bad);

}  // namespace atguard::device
