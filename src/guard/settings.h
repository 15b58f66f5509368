// Whether this thread's calls are checked, and under which options.
#pragma once

#include <atguard/detail/scope.h>
#include <atguard/guard.h>

#include <atomic>

namespace atguard {

struct ThreadState {
  /// The drop-in op that is running, if any.
  const detail::Scope* scope = nullptr;
  /// A checked op is running, so the ops that it calls need no check of their own.
  bool nested = false;
  /// `options` holds while this equals the count of changes to the list of guards.
  uint64_t changes = 0;
  Options options;
};

inline constinit thread_local ThreadState this_thread;
inline constinit std::atomic<int> live_guards{0};

inline bool checks_on() {
  return live_guards.load(std::memory_order_relaxed) != 0 || this_thread.scope != nullptr;
}

const Options& current_options();

void add_guard(const Guard* guard, const Options& options);
/// @returns whether a deferred guard remains.
bool remove_guard(const Guard* guard);

}  // namespace atguard
