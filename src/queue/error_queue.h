// Where deferred errors wait for their recipients.
#pragma once

#include <atomic>
#include <map>

#include "src/diagnosis/failure.h"
#include "src/queue/recipient.h"

namespace atguard {

/// Errors in the order of their calls. It keeps the first few, and counts the rest.
struct ErrorQueue {
  void add(uint64_t sequence, Failure failure);
  void merge(ErrorQueue other);
  bool empty() const { return kept.empty() && !dead_stream; }

  std::map<uint64_t, Failure> kept;
  int64_t dropped = 0;
  /// The error of a stream that died while checks were queued on it.
  std::exception_ptr dead_stream;
  /// Some of it has not been printed.
  bool unseen = false;
};

/// Orders calls across threads and streams.
uint64_t next_sequence();

/// `repeats` counts the later failures of the same captured call.
void queue_error(const Recipient& recipient, uint64_t sequence, Failure failure,
                 int64_t repeats = 0);
void queue_dead_stream(const Recipient& recipient, std::exception_ptr reason);

/// Whether any error waits to be printed or thrown promptly. Every checked call asks.
inline constinit std::atomic<bool> errors_are_due{false};

bool has_errors(const Collector& collector);
ErrorQueue take_errors(const Collector& collector);
/// Copies of the errors that have arrived for the log. The errors themselves stay queued.
ErrorQueue take_log();

}  // namespace atguard
