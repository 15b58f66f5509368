#include "src/guard/settings.h"

#include <ATen/ThreadLocalPythonObjects.h>
#include <torch/csrc/autograd/graph_task.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "src/support/process_wide.h"

namespace atguard {
namespace {

struct LiveGuard {
  const Guard* guard;
  /// A forked child, such as a data loader's worker, will not call its parent's check().
  pid_t process;
  ThreadId thread;
  Options options;
  Delivery delivery;
};

/// Oldest first.
using LiveGuards = ProcessWide<std::vector<LiveGuard>>;

constinit std::atomic<uint64_t> changes{1};
constinit std::atomic<ThreadId> threads_so_far{0};

ThreadId own_id() {
  if (this_thread.id == 0) this_thread.id = ++threads_so_far;
  return this_thread.id;
}

// Autograd copies these objects to the threads that run a backward pass, and never looks inside
// them. Ours is a pointer that owns nothing, and whose value is a thread's number.
using Inherited = at::impl::ThreadLocalPythonObjects;
constexpr const char* kSignature = "atguard.thread";

ThreadId working_for() {
  if (torch::autograd::get_current_graph_task_id() < 0 || !Inherited::contains(kSignature)) {
    return own_id();
  }
  return reinterpret_cast<uintptr_t>(Inherited::get(kSignature).get());
}

}  // namespace

void sign_backward_passes() {
  Inherited::set(kSignature,
                 {std::shared_ptr<void>{}, reinterpret_cast<c10::SafePyObject*>(working_for())});
}

const Settings& current_settings() {
  ThreadState& state = this_thread;
  const ThreadId thread = working_for();
  Settings& settings = state.settings;
  if (state.changes != changes.load(std::memory_order_relaxed) ||
      settings.recipient.thread != thread) {
    const LiveGuards guards;
    state.changes = changes;
    settings = {guards->empty() ? Options{} : guards->back().options, {thread, Delivery::Prompt}};
    settings.options.mode = Mode::Immediate;
    for (const LiveGuard& guard : *guards) {
      if (guard.thread == thread && guard.process == getpid()) {
        settings = {guard.options, {thread, guard.delivery}};
      }
    }
  }
  return settings;
}

void add_guard(const Guard* guard, const Options& options) {
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { ++changes; });
  Delivery delivery = Delivery::Prompt;
  if (options.mode == Mode::Deferred) {
    delivery = options.log_deferred ? Delivery::ByCheckAndLog : Delivery::ByCheck;
  }
  const ThreadId thread = working_for();
  const LiveGuards guards;
  // The signature costs each backward node a little, and a lone default Guard has no need of it.
  if (options.mode == Mode::Deferred || !options.allow_negative || !guards->empty()) {
    sign_backward_passes();
  }
  guards->push_back({guard, getpid(), thread, options, delivery});
  ++changes;
  ++live_guards;
}

std::optional<ThreadId> remove_guard(const Guard* guard) {
  const LiveGuards guards;
  const auto found = std::ranges::find(*guards, guard, &LiveGuard::guard);
  const ThreadId thread = found->thread;
  const auto defers = [&](const LiveGuard& live) {
    return live.thread == thread && live.process == getpid() && live.options.mode == Mode::Deferred;
  };
  const bool deferred = defers(*found);
  guards->erase(found);
  ++changes;
  --live_guards;
  return deferred && std::ranges::none_of(*guards, defers) ? std::optional{thread} : std::nullopt;
}

namespace detail {

void throw_promptly(const Guard& guard) {
  const LiveGuards guards;
  std::ranges::find(*guards, &guard, &LiveGuard::guard)->delivery = Delivery::Prompt;
  ++changes;
}

Scope::Scope(Site site, c10::ArrayRef<at::indexing::TensorIndex> subscripts)
    : site_(site), subscripts_(subscripts), outer_(std::exchange(this_thread.scope, this)) {}

Scope::~Scope() { this_thread.scope = outer_; }

}  // namespace detail
}  // namespace atguard
