#include "src/checked/deferred.h"

#include <ATen/record_function.h>
#include <fmt/format.h>
#include <torch/csrc/autograd/engine.h>

#include <cstdlib>

#include "src/device/slots.h"
#include "src/guard/settings.h"

namespace atguard {
namespace {

Diagnosis diagnose_dead_stream(const std::exception_ptr& reason) {
  try {
    std::rethrow_exception(reason);
  } catch (const c10::Error& error) {
    return {Diagnosis::Type::Other, error.msg(), {}};
  }
}

void print(const ErrorQueue& errors, std::string_view preface) {
  std::string text;
  for (const auto& [sequence, failure] : errors.kept) text += diagnose(failure).message + '\n';
  if (errors.dropped > 0)
    text += fmt::format("atguard: and {} more rejected calls\n", errors.dropped);
  if (errors.dead_stream) {
    text += fmt::format("atguard: a stream died with checks queued on it: {}\n",
                        diagnose_dead_stream(errors.dead_stream).headline());
  }
  if (!text.empty()) std::fputs(fmt::format("{}{}", preface, text).c_str(), stderr);
}

std::optional<Diagnosis> diagnose_all(const ErrorQueue& errors) {
  if (errors.empty()) return std::nullopt;
  if (errors.kept.empty()) return diagnose_dead_stream(errors.dead_stream);
  auto entry = errors.kept.begin();
  Diagnosis first = diagnose(entry->second);
  while (++entry != errors.kept.end()) {
    const Diagnosis later = diagnose(entry->second);
    first.message += fmt::format("\n  then {}{}{}", later.headline(),
                                 later.facts.site.empty() ? "" : ", at ", later.facts.site);
  }
  if (errors.dropped > 0) first.message += fmt::format("\n  then {} more", errors.dropped);
  if (errors.dead_stream) {
    first.message += fmt::format("\n  then a stream died: {}",
                                 diagnose_dead_stream(errors.dead_stream).headline());
  }
  first.facts.numbers.later = std::ssize(errors.kept) - 1 + errors.dropped;
  return first;
}

void print_if_unseen(const ErrorQueue& errors) {
  if (errors.unseen) print(errors, "atguard: check() never collected these errors:\n");
}

ErrorQueue collect(const Collector& collector) {
  device::await_checks(collector);
  print(take_log(), "");
  return take_errors(collector);
}

/// CUDA does not say which thread replays a graph. It is taken to be the one that captured it, or
/// else one that has no graph of its own, and that now wants a result.
Collector with_replays(Collector collector) {
  collector.every_replay = !device::has_graph(collector.thread);
  return collector;
}

/// Nothing if the program has chosen to call check() itself.
std::optional<Collector> prompt_collector() {
  const Recipient& recipient = current_settings().recipient;
  if (recipient.delivery != Delivery::Prompt) return std::nullopt;
  return Collector{.thread = recipient.thread, .only_prompt = true};
}

void raise_any(const Collector& collector) {
  if (const std::optional<Diagnosis> diagnosis = diagnose_all(collect(collector)))
    diagnosis->raise();
}

void deliver(bool after_read) {
  device::queue_arrived_errors();
  if (!errors_are_due) return;
  print(take_log(), "");
  std::optional<Collector> collector = prompt_collector();
  if (collector && after_read) collector = with_replays(*collector);
  // The same step's other errors go with it, and so are not blamed on the next step.
  if (collector && has_errors(*collector)) raise_any(*collector);
}

std::unique_ptr<at::ObserverContext> before_backward_node(const at::RecordFunction& /*node*/) {
  thread_local int last_pass = -1;
  const int pass = torch::autograd::get_current_graph_task_id();
  if (pass < 0 || std::exchange(last_pass, pass) == pass) return nullptr;
  if (const std::optional<Collector> collector = prompt_collector()) {
    torch::autograd::Engine::get_default_engine().queue_callback([=] { raise_any(*collector); });
  }
  return nullptr;
}

void at_exit(int status, void* /*unused*/) {
  device::await_checks_at_exit();
  const ErrorQueue errors = collect({Collector::kEveryThread});
  print_if_unseen(errors);
  // glibc goes on with the handlers that are left, and then gives the later status.
  if (status == 0 && !errors.empty()) std::exit(EXIT_FAILURE);
}

}  // namespace

void expect_deferred_error(const Recipient& recipient) {
  // Registered after CUDA has started, so it runs before CUDA shuts down.
  [[maybe_unused]] static const int registered = on_exit(at_exit, nullptr);
  if (recipient.delivery != Delivery::Prompt) return;
  [[maybe_unused]] static const at::CallbackHandle ends_of_backward =
      at::addGlobalCallback(at::RecordFunctionCallback{before_backward_node}.scopes(
          {at::RecordScope::BACKWARD_FUNCTION}));
}

void defer_error(const Recipient& recipient, Failure failure) {
  [[maybe_unused]] static const int registered = on_exit(at_exit, nullptr);
  queue_error(recipient, next_sequence(), std::move(failure));
  print(take_log(), "");
}

void deliver_arrived_errors() { deliver(/*after_read=*/false); }

void deliver_errors_after_read() { deliver(/*after_read=*/true); }

void print_uncollected(ThreadId thread) { print_if_unseen(collect({thread})); }

std::optional<Diagnosis> take_diagnosis() {
  return diagnose_all(collect(with_replays({current_settings().recipient.thread})));
}

void check() {
  if (const std::optional<Diagnosis> diagnosis = take_diagnosis()) diagnosis->raise();
}

}  // namespace atguard
