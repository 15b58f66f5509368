// Who gets a deferred error, and how.
#pragma once

#include <compare>
#include <cstdint>

namespace atguard {

/// Numbers threads from 1, and never reuses a number.
using ThreadId = uint64_t;

enum class Delivery : uint8_t {
  /// The program chose Mode::Deferred, and check() throws it.
  ByCheck,
  /// The same, and it is printed as it arrives.
  ByCheckAndLog,
  /// The program did not ask for the delay, so it is thrown at the first chance.
  Prompt,
};

struct Recipient {
  /// The thread that made the call, or that started the backward pass in which it was made.
  ThreadId thread = 0;
  Delivery delivery = Delivery::ByCheck;
  /// The call was captured, and the error comes from a replay of its graph.
  bool replay = false;

  auto operator<=>(const Recipient&) const = default;
};

/// Which deferred errors one call collects.
struct Collector {
  static constexpr ThreadId kEveryThread = 0;

  ThreadId thread;
  bool only_prompt = false;
  /// Also those of the graphs that other threads captured.
  bool every_replay = false;

  bool takes(const Recipient& recipient) const {
    return (!only_prompt || recipient.delivery == Delivery::Prompt) &&
           (thread == kEveryThread || thread == recipient.thread ||
            (every_replay && recipient.replay));
  }
};

}  // namespace atguard
