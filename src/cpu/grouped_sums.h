// Sums and means of long rows. The picks are sorted by row, so that a row's terms meet in a buffer
// of full precision and the table is read and written once.
#pragma once

#include "src/plan/job.h"

namespace atguard::cpu {

bool suits_grouped_sums(const Job& job);

/// Sees to the job's `identity` and `averages` too.
/// @returns false, with nothing written, if an index is bad.
bool sum_in_groups(Job& job);

}  // namespace atguard::cpu
