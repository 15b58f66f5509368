// The reused memory in which verdicts live, and the deferred errors that come out of it.
#pragma once

#include <c10/core/Event.h>

#include "src/device/error_queue.h"

namespace atguard::device {

struct Pool;

/// Belongs to one stream: its last reader may still be queued there when the next scan takes it.
struct Slot {
  kernels::Verdict* verdict = nullptr;
  kernels::Report* report = nullptr;
  kernels::Report* mapped_report = nullptr;
  c10::Event event{c10::kCUDA};
  /// The verdict must be reset before the next scan.
  bool dirty = true;

  // The call that a deferred verdict is about.
  std::string_view op;
  c10::SmallVector<Subject, 1> subjects;
  Origin origin;
  uint64_t sequence = 0;

  Pool* pool = nullptr;
  /// Threads that wait on `event`, which must not be recorded again meanwhile.
  int waiters = 0;
};

/// Waits for the stream's oldest deferred check if too many are outstanding.
Slot& acquire_slot(c10::Stream stream);
/// After the host has read the verdict.
void release_slot(Slot& slot);
/// After `event` has been recorded behind the verdict's last reader.
void defer_slot(Slot& slot);
/// For a slot that a graph has captured. It is never used again for anything else.
void keep_captured_slot(Slot& slot);

/// For a deferred error that the host found by itself.
void queue_error(Failure failure);

enum class Patience : uint8_t {
  /// Takes what has arrived.
  None,
  /// Waits for every check so far.
  Full,
  /// Waits a little, and makes this the last call to touch the device.
  Exiting,
};

ErrorQueue collect_errors(Patience patience);

}  // namespace atguard::device
