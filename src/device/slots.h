// The reused memory in which verdicts live. A slot that fails hands its error to the queue.
#pragma once

#include "src/device/backend.h"
#include "src/queue/error_queue.h"

namespace atguard::device {

/// Stays with one stream, where its last reader may still be queued when the next scan takes it.
/// Or else it serves one call in one graph, for as long as that graph lives.
struct Slot {
  kernels::Verdict* verdict = nullptr;
  kernels::Report* report = nullptr;
  kernels::Report* mapped_report = nullptr;
  std::unique_ptr<Marker> marker;
  /// The verdict must be reset before the next scan.
  bool dirty = true;

  // The call that a deferred verdict is about.
  std::string_view op;
  c10::SmallVector<Subject, 1> subjects;
  Origin origin;
  Recipient recipient;
  uint64_t sequence = 0;

  /// Threads that wait on `marker`, which must not be set again meanwhile.
  int waiters = 0;
};

/// Waits for the stream's oldest deferred check if too many are outstanding.
Slot& acquire_slot(c10::Stream stream);
/// After the host has read the verdict.
void release_slot(c10::Stream stream, Slot& slot);
/// After `marker` has been set behind the summary.
void defer_slot(c10::Stream stream, Slot& slot);

Slot& acquire_slot_for_graph(c10::Device device);
/// After `marker` has been captured behind the summary.
void give_slot_to_graph(c10::Stream stream, CaptureId capture, Slot& slot);
bool has_graph(ThreadId thread);

/// Queues the errors that GPUs have reported so far. With none, it costs two loads.
void queue_arrived_errors();
/// Waits for each check so far whose error the collector would take, and for nothing behind it.
/// Then queues the errors.
void await_checks(const Collector& collector);
/// Waits a little for all checks, and queues their errors. It is the last call to touch a GPU.
void await_checks_at_exit();

}  // namespace atguard::device
