#include "src/guard/settings.h"

#include <algorithm>
#include <thread>
#include <vector>

#include "src/support/process_wide.h"

namespace atguard {
namespace {

struct LiveGuard {
  const Guard* guard;
  std::thread::id thread;
  Options options;
};

/// Oldest first.
using LiveGuards = ProcessWide<std::vector<LiveGuard>>;

constinit std::atomic<uint64_t> changes{0};

}  // namespace

const Options& current_options() {
  ThreadState& state = this_thread;
  if (state.changes != changes.load(std::memory_order_relaxed)) {
    const LiveGuards guards;
    state.changes = changes;
    state.options = guards->empty() ? Options{} : guards->back().options;
    for (const LiveGuard& guard : *guards) {
      if (guard.thread == std::this_thread::get_id()) state.options = guard.options;
    }
  }
  return state.options;
}

void add_guard(const Guard* guard, const Options& options) {
  const LiveGuards guards;
  guards->push_back({guard, std::this_thread::get_id(), options});
  ++changes;
  ++live_guards;
}

bool remove_guard(const Guard* guard) {
  const LiveGuards guards;
  std::erase_if(*guards, [&](const LiveGuard& live) { return live.guard == guard; });
  ++changes;
  --live_guards;
  return std::ranges::any_of(
      *guards, [](const LiveGuard& live) { return live.options.mode == Mode::Deferred; });
}

namespace detail {

Scope::Scope(Site site, c10::ArrayRef<at::indexing::TensorIndex> subscripts)
    : site_(site), subscripts_(subscripts), outer_(std::exchange(this_thread.scope, this)) {}

Scope::~Scope() { this_thread.scope = outer_; }

}  // namespace detail
}  // namespace atguard
