// The Guard of libatguard_auto.so.
#include "src/auto/auto.h"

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
    stop_or_raise(
        c10::str("ATGUARD_MODE is \"", given, "\"; valid values are immediate, deferred and off")
            .c_str());
    // A library loads only once, so a second try must not find the checks off.
    return std::optional<Guard>{std::in_place};
  }
  return std::optional<Guard>{std::in_place, Options{.mode = Mode::Deferred}};
}

}  // namespace
}  // namespace atguard

void atguard_hold_guard() {
  static const std::optional<atguard::Guard> guard = atguard::guard_from_environment();
  if (guard) atguard::detail::throw_promptly(*guard);
}
