// Whether this thread's calls are checked, under which options, and for whom.
#pragma once

#include <atguard/detail/scope.h>
#include <atguard/guard.h>

#include <atomic>

#include "src/queue/recipient.h"

namespace atguard {

struct Settings {
  /// The mode is Deferred only under a Guard of the recipient's own.
  Options options;
  /// Who gets the errors that are deferred, by the mode or by a capture.
  Recipient recipient;
};

struct ThreadState {
  /// The drop-in op that is running, if any.
  const detail::Scope* scope = nullptr;
  ThreadId id = 0;
  /// `settings` hold for their recipient while this equals the count of changes to the guards.
  uint64_t changes = 0;
  Settings settings;
};

inline constinit thread_local ThreadState this_thread;
inline constinit std::atomic<int> live_guards{0};

inline bool checks_on() {
  return live_guards.load(std::memory_order_relaxed) != 0 || this_thread.scope != nullptr;
}

/// In a backward pass, these are the settings of the thread that started it.
const Settings& current_settings();
inline const Options& current_options() { return current_settings().options; }

/// Lets autograd's threads know, from now on, when they work for this one.
void sign_backward_passes();

void add_guard(const Guard* guard, const Options& options);
/// @returns the guard's thread, if this was that thread's last deferred guard.
std::optional<ThreadId> remove_guard(const Guard* guard);

}  // namespace atguard
