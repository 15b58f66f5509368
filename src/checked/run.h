#pragma once

#include "src/rules/call.h"

namespace atguard {

/// The whole checked path of an op that has a rule: demands, scan, then kernel or error.
/// Fills `call.results`.
void run_checked(Call& call);

}  // namespace atguard
