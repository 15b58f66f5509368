// Takes a call through its checks, as the mode asks.
#pragma once

#include "src/plan/job.h"
#include "src/rules/call.h"
#include "src/rules/check.h"

namespace atguard {

/// Scans, then runs the own kernel's `job` or else ATen's kernel, or reports the error.
void check_then_work(Call& call, Checks& checks, Job* job);

}  // namespace atguard
