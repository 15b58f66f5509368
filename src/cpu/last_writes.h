// Of several writes to one row only the last shows. Finding it reads the indices and nothing else.
#pragma once

#include "src/cpu/kernel.h"

namespace atguard::cpu {

bool suits_last_writes(const Plan& plan);

/// Writes each picked row once. @returns false, with nothing written, if an index is bad.
bool move_last_writes(const Plan& plan, const Kernel& kernel);

}  // namespace atguard::cpu
