#pragma once

#include <atguard/detail/export.h>

namespace atguard::rehearsal {

/// While on, a kernel that cannot be simulated is skipped instead of refused.
ATGUARD_API void skip_foreign_kernels(bool on);
bool is_oracle();

}  // namespace atguard::rehearsal
