#include "src/device/slots.h"

#include <c10/core/impl/VirtualGuardImpl.h>

#include <algorithm>
#include <deque>
#include <thread>
#include <unordered_map>
#include <unordered_set>

#include "src/device/backend.h"
#include "src/support/process_wide.h"

namespace atguard::device {

struct Pool {
  c10::Device device;
  std::deque<Slot> all{};
  std::vector<Slot*> free{};
  /// Deferred checks, in the order in which they joined.
  std::deque<Slot*> pending{};
};

namespace {

constexpr int kSlotsPerAllocation = 64;
/// CUDA itself stalls the host at about this many queued launches.
constexpr size_t kMaxPending = 1024;

struct Ledger {
  /// A child has no CUDA context, and its parent's errors are not its own.
  static constexpr bool kDropAfterFork = true;

  std::unordered_map<c10::Stream, Pool> pools;
  std::vector<Slot*> captured;
  ErrorQueue errors;
  uint64_t sequence = 0;
  bool closed = false;

  /// Moves the failures that the device has reported into the queue.
  void harvest(Slot& slot, uint64_t order) {
    kernels::Report& report = *slot.report;
    const uint32_t failures = kernels::SystemAtomic<uint32_t>{report.failures}.load();
    if (failures == report.collected) return;
    errors.add(order,
               {slot.op, slot.subjects[report.finding.operand], report.finding, slot.origin});
    errors.dropped += failures - report.collected - 1;
    kernels::SystemAtomic<uint32_t>{report.collected}.store(failures);
    slot.dirty = true;
  }

  /// Frees the slots of finished checks. If the stream has died, it gives up on the others.
  void reap(Pool& pool) {
    try {
      while (!closed && !pool.pending.empty() && backend()->finished(pool.pending.front()->event)) {
        Slot& slot = *pool.pending.front();
        pool.pending.pop_front();
        harvest(slot, slot.sequence);
        slot.subjects.clear();
        pool.free.push_back(&slot);
      }
    } catch (const c10::Error&) {
      abandon(pool, std::current_exception());
    }
  }

  void abandon(Pool& pool, std::exception_ptr reason) {
    errors.dead_stream = std::move(reason);
    for (Slot* slot : pool.pending) harvest(*slot, slot->sequence);
    pool.pending.clear();
  }
};

using Locked = ProcessWide<Ledger>;

void grow(Pool& pool) {
  const Backend::SlotMemory memory = backend()->allocate_slots(pool.device, kSlotsPerAllocation);
  for (int i = 0; i < kSlotsPerAllocation; ++i) {
    Slot& slot = pool.all.emplace_back();
    slot.verdict = memory.verdicts + i;
    slot.report = memory.reports + i;
    slot.mapped_report = memory.mapped_reports + i;
    slot.pool = &pool;
    pool.free.push_back(&slot);
  }
}

Slot* take_free(Pool& pool) {
  for (size_t i = pool.free.size(); i-- > 0;) {
    if (pool.free[i]->waiters != 0) continue;
    Slot* slot = std::exchange(pool.free[i], pool.free.back());
    pool.free.pop_back();
    return slot;
  }
  return nullptr;
}

/// Waits, without the lock, for a slot that the caller counted itself a waiter of under the lock.
void await(Slot& slot) {
  std::exception_ptr failure;
  try {
    backend()->wait(slot.event);
  } catch (const c10::Error&) {
    failure = std::current_exception();
  }
  const Locked ledger;
  --slot.waiters;
  if (failure) ledger->abandon(*slot.pool, failure);
  ledger->reap(*slot.pool);
}

void await_all() {
  std::vector<Slot*> slots;
  std::unordered_set<c10::DeviceIndex> with_graphs;
  if (const Locked ledger; !ledger->closed) {
    for (auto& [stream, pool] : ledger->pools) {
      // Threads that share a stream may join the queue in another order than they recorded in.
      for (Slot* slot : pool.pending) {
        ++slot->waiters;
        slots.push_back(slot);
      }
    }
    for (const Slot* slot : ledger->captured) with_graphs.insert(slot->pool->device.index());
  }
  // Newest first: the earlier waits then find their work done.
  std::ranges::reverse(slots);
  for (Slot* slot : slots) await(*slot);
  try {
    // A replay runs no hook, and may be on any stream.
    for (const c10::DeviceIndex index : with_graphs) {
      c10::impl::VirtualGuardImpl{c10::kCUDA}.synchronizeDevice(index);
    }
  } catch (const c10::Error&) {
    Locked{}->errors.dead_stream = std::current_exception();
  }
}

/// @returns whether any check is still outstanding.
bool reap_all() {
  const Locked ledger;
  bool outstanding = false;
  for (auto& [stream, pool] : ledger->pools) {
    ledger->reap(pool);
    outstanding |= !pool.pending.empty() && !ledger->closed;
  }
  return outstanding;
}

}  // namespace

Slot& acquire_slot(c10::Stream stream) {
  while (true) {
    Slot* oldest = nullptr;
    {
      const Locked ledger;
      Pool& pool = ledger->pools.try_emplace(stream, stream.device()).first->second;
      if (pool.free.empty()) ledger->reap(pool);
      Slot* slot = take_free(pool);
      if (slot == nullptr && (pool.pending.size() < kMaxPending || ledger->closed)) {
        grow(pool);
        slot = take_free(pool);
      }
      if (slot != nullptr) {
        slot->sequence = ledger->sequence++;
        return *slot;
      }
      oldest = pool.pending.front();
      ++oldest->waiters;
    }
    await(*oldest);
  }
}

void release_slot(Slot& slot) {
  const Locked ledger;
  slot.pool->free.push_back(&slot);
}

void defer_slot(Slot& slot) {
  const Locked ledger;
  slot.pool->pending.push_back(&slot);
}

void keep_captured_slot(Slot& slot) { Locked{}->captured.push_back(&slot); }

void queue_error(Failure failure) {
  const Locked ledger;
  ledger->errors.add(ledger->sequence++, std::move(failure));
}

ErrorQueue collect_errors(Patience patience) {
  using namespace std::chrono_literals;
  if (patience == Patience::Full) await_all();
  // A stream may be stuck for good, such as in a collective whose peer has gone.
  const auto deadline =
      std::chrono::steady_clock::now() + (patience == Patience::Exiting ? 2s : 0s);
  while (reap_all() && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(1ms);

  const Locked ledger;
  ledger->closed |= patience == Patience::Exiting;
  for (Slot* slot : ledger->captured) ledger->harvest(*slot, ledger->sequence++);
  return std::exchange(ledger->errors, {});
}

}  // namespace atguard::device
