// Own kernels for the ops that read from a table. Each is false if it leaves the call to ATen.
#pragma once

#include "src/plan/job.h"
#include "src/rules/call.h"
#include "src/rules/check.h"

namespace atguard {

bool plan_index(const Call& call, const Checks& checks, Job& job);
bool plan_index_select(const Call& call, const Checks& checks, Job& job);
bool plan_embedding(const Call& call, const Checks& checks, Job& job);
bool plan_gather(const Call& call, const Checks& checks, Job& job);
bool plan_take(const Call& call, const Checks& checks, Job& job);
bool plan_take_along_dim(const Call& call, const Checks& checks, Job& job);

}  // namespace atguard
