#include "src/checked/deferred.h"

#include <fmt/format.h>

#include "src/device/slots.h"
#include "src/guard/settings.h"

namespace atguard {
namespace {

using device::Patience;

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

constexpr std::string_view kUncollected = "atguard: check() never collected these errors:\n";

void at_exit() { print(device::collect_errors(Patience::Exiting), kUncollected); }

void log_if_asked() {
  if (current_options().log_deferred) print(device::collect_errors(Patience::None), "");
}

std::optional<Diagnosis> diagnose_all(const ErrorQueue& errors) {
  if (errors.kept.empty()) return std::nullopt;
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

}  // namespace

void defer_error(Failure failure) {
  [[maybe_unused]] static const int registered = std::atexit(at_exit);
  device::queue_error(std::move(failure));
  log_if_asked();
}

void note_deferred_check() {
  // Registered after CUDA has started, so it runs before CUDA shuts down.
  [[maybe_unused]] static const int registered = std::atexit(at_exit);
  log_if_asked();
}

void print_uncollected() { print(device::collect_errors(Patience::Full), kUncollected); }

std::optional<Diagnosis> take_diagnosis() {
  const ErrorQueue errors = device::collect_errors(Patience::Full);
  if (errors.kept.empty() && errors.dead_stream) return diagnose_dead_stream(errors.dead_stream);
  return diagnose_all(errors);
}

void check() {
  if (const std::optional<Diagnosis> diagnosis = take_diagnosis()) diagnosis->raise();
}

}  // namespace atguard
