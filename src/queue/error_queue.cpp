#include "src/queue/error_queue.h"

#include <algorithm>

#include "src/support/process_wide.h"

namespace atguard {
namespace {

struct Queues {
  /// A parent's errors are not its child's.
  static constexpr bool kDropAfterFork = true;

  /// None is empty.
  std::map<Recipient, ErrorQueue> by_recipient;
  ErrorQueue log;

  void add(const Recipient& recipient, ErrorQueue errors) {
    errors.unseen = recipient.delivery != Delivery::ByCheckAndLog;
    if (!errors.unseen) log.merge(errors);
    by_recipient[recipient].merge(std::move(errors));
    note_what_is_due();
  }

  void note_what_is_due() const {
    errors_are_due = !log.empty() || std::ranges::any_of(by_recipient, [](const auto& entry) {
      return entry.first.delivery == Delivery::Prompt;
    });
  }
};

constinit std::atomic<uint64_t> sequence_so_far{0};

}  // namespace

void ErrorQueue::add(uint64_t sequence, Failure failure) {
  constexpr size_t kKept = 16;
  kept.emplace(sequence, std::move(failure));
  if (kept.size() <= kKept) return;
  kept.erase(std::prev(kept.end()));
  ++dropped;
}

void ErrorQueue::merge(ErrorQueue other) {
  for (auto& [sequence, failure] : other.kept) add(sequence, std::move(failure));
  dropped += other.dropped;
  unseen |= other.unseen;
  if (other.dead_stream) dead_stream = std::move(other.dead_stream);
}

uint64_t next_sequence() { return sequence_so_far.fetch_add(1, std::memory_order_relaxed); }

void queue_error(const Recipient& recipient, uint64_t sequence, Failure failure, int64_t repeats) {
  ErrorQueue errors;
  errors.add(sequence, std::move(failure));
  errors.dropped = repeats;
  ProcessWide<Queues>{}->add(recipient, std::move(errors));
}

void queue_dead_stream(const Recipient& recipient, std::exception_ptr reason) {
  ErrorQueue errors;
  errors.dead_stream = std::move(reason);
  ProcessWide<Queues>{}->add(recipient, std::move(errors));
}

bool has_errors(const Collector& collector) {
  return std::ranges::any_of(ProcessWide<Queues>{}->by_recipient,
                             [&](const auto& entry) { return collector.takes(entry.first); });
}

ErrorQueue take_errors(const Collector& collector) {
  ErrorQueue taken;
  const ProcessWide<Queues> queues;
  for (auto& [recipient, errors] : queues->by_recipient) {
    if (collector.takes(recipient)) taken.merge(std::move(errors));
  }
  std::erase_if(queues->by_recipient,
                [&](const auto& entry) { return collector.takes(entry.first); });
  queues->note_what_is_due();
  return taken;
}

ErrorQueue take_log() {
  const ProcessWide<Queues> queues;
  ErrorQueue log = std::exchange(queues->log, {});
  queues->note_what_is_due();
  return log;
}

}  // namespace atguard
