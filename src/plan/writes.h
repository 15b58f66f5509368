// Own kernels for the ops that overwrite part of a table. Each is false if it leaves the call to
// ATen.
#pragma once

#include "src/plan/job.h"
#include "src/rules/call.h"
#include "src/rules/check.h"

namespace atguard {

bool plan_index_put(const Call& call, const Checks& checks, Job& job);
bool plan_scatter(const Call& call, const Checks& checks, Job& job);
bool plan_index_copy(const Call& call, const Checks& checks, Job& job);
bool plan_index_fill(const Call& call, const Checks& checks, Job& job);
bool plan_put(const Call& call, const Checks& checks, Job& job);

}  // namespace atguard
