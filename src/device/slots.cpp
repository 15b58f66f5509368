#include "src/device/slots.h"

#include <algorithm>
#include <deque>
#include <list>
#include <ranges>
#include <thread>
#include <unordered_map>

#include "src/support/process_wide.h"

namespace atguard::device {
namespace {

constexpr int kSlotsPerAllocation = 64;
/// CUDA itself stalls the host at about this many queued launches.
constexpr size_t kMaxPending = 1024;

/// The word that every failed summary sets, as the host sees it.
constinit std::atomic<uint32_t*> alarm_word{nullptr};
/// A thread has cleared the alarm, and has yet to queue the errors.
constinit std::atomic<bool> sweeping{false};

struct Pool {
  std::vector<Slot*> free;
  /// Deferred checks, in the order in which they joined.
  std::deque<Slot*> pending;
};

struct Graph {
  CaptureId capture = 0;
  c10::Device device{c10::kCUDA};
  std::vector<Slot*> slots;
  /// The last check on each stream of the capture. A replay that has passed these has passed all.
  std::unordered_map<c10::Stream, Slot*> last;
  std::atomic<bool> gone{false};
};

/// Moves the failures that the device has reported into the queue.
void harvest(Slot& slot) {
  kernels::Report& report = *slot.report;
  const uint32_t failures = kernels::SystemAtomic<uint32_t>{report.failures}.load();
  if (failures == report.collected) return;
  if (!slot.subjects.empty()) {
    queue_error(slot.recipient, slot.recipient.replay ? next_sequence() : slot.sequence,
                {slot.op, slot.subjects[report.finding.operand], report.finding, slot.origin},
                failures - report.collected - 1);
  }
  kernels::SystemAtomic<uint32_t>{report.collected}.store(failures);
  slot.dirty = true;
}

struct Ledger {
  /// A child has neither the CUDA context nor the pinned pages.
  static constexpr bool kDropAfterFork = true;

  Ledger() {
    alarm_word = nullptr;
    // The queues are locked under this lock, and so must exist first.
    has_errors({Collector::kEveryThread});
  }

  std::deque<Slot> all;
  /// Slots that no stream has used, or that a graph has left.
  std::unordered_map<c10::Device, std::vector<Slot*>> spare;
  std::unordered_map<c10::Stream, Pool> pools;
  std::list<Graph> graphs;
  uint32_t* mapped_alarm = nullptr;
  bool closed = false;

  void add_spare(c10::Device device, const Backend::SlotMemory& memory) {
    if (mapped_alarm == nullptr) {
      mapped_alarm = &memory.mapped_reports[kSlotsPerAllocation].flag;
      alarm_word = &memory.reports[kSlotsPerAllocation].flag;
    }
    for (int i = 0; i < kSlotsPerAllocation; ++i) {
      Slot& slot = all.emplace_back();
      slot.verdict = memory.verdicts + i;
      slot.report = memory.reports + i;
      slot.report->alarm = mapped_alarm;
      slot.mapped_report = memory.mapped_reports + i;
      slot.marker = backend()->make_marker();
      spare[device].push_back(&slot);
    }
  }

  /// Frees the slots of finished checks. If the stream has died, it gives up on the others.
  void reap(Pool& pool) const {
    try {
      while (!closed && !pool.pending.empty() && pool.pending.front()->marker->passed()) {
        harvest(*pool.pending.front());
        pool.free.push_back(pool.pending.front());
        pool.pending.pop_front();
      }
    } catch (const c10::Error&) {
      for (Slot* slot : pool.pending) {
        harvest(*slot);
        queue_dead_stream(slot->recipient, std::current_exception());
      }
      pool.pending.clear();
    }
  }

  void reap_graphs() {
    graphs.remove_if([&](const Graph& graph) {
      if (!graph.gone) return false;
      for (Slot* slot : graph.slots) {
        harvest(*slot);
        slot->dirty = true;
        spare[graph.device].push_back(slot);
      }
      return true;
    });
  }

  /// The slots whose markers tell when the collector's checks have run, oldest first.
  std::vector<Slot*> outstanding(const Collector& collector) {
    std::vector<Slot*> slots;
    if (closed) return slots;
    reap_graphs();
    for (const Graph& graph : graphs) {
      for (const auto& [stream, slot] : graph.last) slots.push_back(slot);
    }
    for (auto& [stream, pool] : pools) {
      reap(pool);
      slots.insert(slots.end(), pool.pending.begin(), pool.pending.end());
    }
    std::erase_if(slots, [&](const Slot* slot) { return !collector.takes(slot->recipient); });
    return slots;
  }
};

using Locked = ProcessWide<Ledger>;

Slot* take_from(std::vector<Slot*>& slots) {
  for (size_t i = slots.size(); i-- > 0;) {
    if (slots[i]->waiters != 0) continue;
    Slot* slot = std::exchange(slots[i], slots.back());
    slots.pop_back();
    return slot;
  }
  return nullptr;
}

Slot& take_spare(c10::Device device) {
  while (true) {
    if (Slot* slot = take_from(Locked{}->spare[device])) return *slot;
    // One more, for the alarm. CUDA may take long over this, so the lock is not held.
    const Backend::SlotMemory memory = backend()->allocate_slots(device, kSlotsPerAllocation + 1);
    Locked{}->add_spare(device, memory);
  }
}

/// Waits, without the lock, for a slot that the caller counted itself a waiter of under the lock.
void await(Slot& slot) {
  try {
    if (!slot.marker->passed()) slot.marker->wait();
  } catch (const c10::Error&) {
    // reap() reports this for the checks of a stream.
    if (slot.recipient.replay) queue_dead_stream(slot.recipient, std::current_exception());
  }
  const Locked ledger;
  --slot.waiters;
}

}  // namespace

Slot& acquire_slot(c10::Stream stream) {
  while (true) {
    Slot* oldest = nullptr;
    {
      const Locked ledger;
      Pool& pool = ledger->pools[stream];
      if (pool.free.empty()) ledger->reap(pool);
      if (Slot* slot = take_from(pool.free)) return *slot;
      if (pool.pending.size() < kMaxPending || ledger->closed) break;
      oldest = pool.pending.front();
      ++oldest->waiters;
    }
    await(*oldest);
  }
  return take_spare(stream.device());
}

void release_slot(c10::Stream stream, Slot& slot) { Locked{}->pools[stream].free.push_back(&slot); }

void defer_slot(c10::Stream stream, Slot& slot) {
  const Locked ledger;
  slot.sequence = next_sequence();
  ledger->pools[stream].pending.push_back(&slot);
  // A sweep may have cleared this check's alarm before it could see the slot.
  harvest(slot);
}

Slot& acquire_slot_for_graph(c10::Device device) {
  Locked{}->reap_graphs();
  return take_spare(device);
}

void give_slot_to_graph(c10::Stream stream, CaptureId capture, Slot& slot) {
  const Locked ledger;
  auto graph = std::ranges::find(ledger->graphs, capture, &Graph::capture);
  if (graph == ledger->graphs.end()) {
    graph = ledger->graphs.emplace(graph);
    graph->capture = capture;
    graph->device = stream.device();
    backend()->watch_graph(stream, graph->gone);
  }
  graph->slots.push_back(&slot);
  graph->last.insert_or_assign(stream, &slot);
}

bool has_graph(ThreadId thread) {
  return std::ranges::any_of(Locked{}->graphs, [&](const Graph& graph) {
    return !graph.gone && !graph.slots.empty() && graph.slots.front()->recipient.thread == thread;
  });
}

void queue_arrived_errors() {
  uint32_t* const word = alarm_word;
  if (word == nullptr) return;
  const kernels::SystemAtomic<uint32_t> alarm{*word};
  if (alarm.load() == 0 && !sweeping) return;

  const Locked ledger;
  sweeping = true;
  alarm.store(0);
  for (const auto& [stream, pool] : ledger->pools) {
    for (Slot* slot : pool.pending) harvest(*slot);
  }
  for (const Graph& graph : ledger->graphs) {
    for (Slot* slot : graph.slots) harvest(*slot);
  }
  sweeping = false;
}

void await_checks(const Collector& collector) {
  std::vector<Slot*> slots;
  {
    const Locked ledger;
    slots = ledger->outstanding(collector);
    for (Slot* slot : slots) ++slot->waiters;
  }
  if (!slots.empty()) {
    // Newest first: the earlier ones then find their work done.
    for (Slot* slot : slots | std::views::reverse) await(*slot);
    const Locked ledger;
    for (auto& [stream, pool] : ledger->pools) ledger->reap(pool);
  }
  queue_arrived_errors();
}

void await_checks_at_exit() {
  using namespace std::chrono_literals;
  const auto unfinished = [] {
    try {
      return !std::ranges::all_of(Locked{}->outstanding({Collector::kEveryThread}),
                                  [](const Slot* slot) { return slot->marker->passed(); });
    } catch (const c10::Error&) {
      return false;
    }
  };
  // A stream may be stuck for good, such as in a collective whose peer has gone.
  const auto deadline = std::chrono::steady_clock::now() + 2s;
  while (unfinished() && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(1ms);
  }
  Locked{}->closed = true;
  queue_arrived_errors();
}

}  // namespace atguard::device
