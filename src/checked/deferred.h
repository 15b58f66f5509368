// What becomes of deferred errors: thrown by check(), thrown promptly, or else printed.
#pragma once

#include "src/diagnosis/failure.h"
#include "src/queue/recipient.h"

namespace atguard {

/// Call it before a check on a GPU is deferred, so that its error cannot be missed.
void expect_deferred_error(const Recipient& recipient);
/// For an error that the host has found by itself.
void defer_error(const Recipient& recipient, Failure failure);

/// For each checked call: prints the errors that have arrived for the log, and throws this thread's
/// prompt ones. It waits only if it throws.
void deliver_arrived_errors();
/// The same, after the host has read a GPU's memory.
void deliver_errors_after_read();

/// Waits for a thread's checks, and prints the errors that nobody has seen.
void print_uncollected(ThreadId thread);

/// Waits for this thread's checks. @returns the first error, with the later ones in its text.
std::optional<Diagnosis> take_diagnosis();

}  // namespace atguard
