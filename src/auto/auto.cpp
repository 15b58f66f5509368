// libatguard_auto.so: one Guard from load to exit.
#include <atguard/guard.h>

#include <algorithm>
#include <cctype>
#include <optional>

#include "src/support/stop.h"

namespace atguard {
namespace {

std::optional<Guard> guard_from_environment() {
  const char* given = std::getenv("ATGUARD_MODE");
  std::string mode = given == nullptr ? "" : given;
  std::ranges::transform(mode, mode.begin(), [](unsigned char c) { return std::tolower(c); });
  if (mode == "off") return std::nullopt;
  if (mode.empty() || mode == "immediate") return std::optional<Guard>{std::in_place};
  if (mode != "deferred") {
    stop(c10::str("ATGUARD_MODE is \"", given, "\"; valid values are immediate, deferred and off"));
  }
  return std::optional<Guard>{std::in_place, Options{.mode = Mode::Deferred}};
}

const std::optional<Guard> guard = guard_from_environment();
const bool prompt = guard && (detail::throw_promptly(*guard), true);

}  // namespace
}  // namespace atguard
