// A call with wrong shapes or dtypes gets ATen's error, even if its values are bad as well.
#pragma once

#include <span>

#include "src/rules/call.h"
#include "src/rules/check.h"

namespace atguard {

/// For a call whose checks have failed: gives ATen's kernel the call's harmless form, on scratch
/// memory, and lets its error through if it still refuses.
void raise_if_malformed(const Call& call, std::span<const Check> checks);

}  // namespace atguard
