// What becomes of deferred errors: thrown by check(), or else printed.
#pragma once

#include "src/diagnosis/failure.h"

namespace atguard {

void defer_error(Failure failure);
/// Call it after each deferred check on a device.
void note_deferred_check();
/// Waits for all checks, and prints their errors.
void print_uncollected();

/// Waits for all checks. @returns the first error, with the later ones in its text.
std::optional<Diagnosis> take_diagnosis();

}  // namespace atguard
