// Own kernels for the ops that combine a source with a table. Each is false if it leaves the call
// to ATen.
#pragma once

#include "src/plan/target.h"

namespace atguard {

bool plan_scatter_add(const Call& call, const Checks& checks, Job& job);
bool plan_scatter_reduce(const Call& call, const Checks& checks, Job& job);
bool plan_index_add(const Call& call, const Checks& checks, Job& job);
bool plan_index_reduce(const Call& call, const Checks& checks, Job& job);
bool plan_embedding_backward(const Call& call, const Checks& checks, Job& job);

/// A sum that is rounded after every term.
bool plan_running_sum(const Call& call, const Checks& checks, Job& job, WriteForm form,
                      const Tensor& source);

}  // namespace atguard
