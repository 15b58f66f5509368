// Carries a job out on the CPU, by whichever method suits it.
#pragma once

#include "src/plan/job.h"

namespace atguard::cpu {

/// @returns false on meeting a bad index, which it does not follow. Part of the work may be done by
/// then, so scan first.
bool run(Job& job);

/// Runs a job with no scan if its work can be thrown away or undone, or starts only once every
/// index has been seen. @returns false if the caller's tensors are as they were.
bool try_without_scan(Job& job);

}  // namespace atguard::cpu
