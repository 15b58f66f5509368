#include <atguard/same_device.h>

#include "src/diagnosis/devices.h"

namespace atguard::detail {
namespace {

/// Splits at the commas outside literals and these brackets.
std::vector<std::string> split(std::string_view text, std::string_view opening,
                               std::string_view closing) {
  std::vector<std::string> parts(1);
  int depth = 0;
  char quote = 0;
  char previous = 0;
  for (const char letter : text) {
    if (quote != 0) {
      if (letter == quote && previous != '\\') quote = 0;
    } else if (letter == '"' || (letter == '\'' && std::isalnum(previous) == 0)) {
      quote = letter;
    } else if (opening.find(letter) != std::string_view::npos) {
      ++depth;
    } else if (closing.find(letter) != std::string_view::npos &&
               (letter != '>' || previous != '-')) {
      --depth;
    }
    if (letter == ',' && depth == 0 && quote == 0) {
      parts.emplace_back();
    } else if (letter != ' ' || !parts.back().empty()) {
      parts.back() += letter;
    }
    previous = letter;
  }
  return parts;
}

}  // namespace

void check_same_device_groups(c10::ArrayRef<NamedTensors> groups, std::string_view expressions,
                              Site site) {
  std::optional<c10::Device> first;
  bool mixed = false;
  for (const NamedTensors& group : groups) {
    for (const NamedTensor& named : group) {
      if (!first) first = named.tensor.device();
      mixed |= named.tensor.device() != *first;
    }
  }
  if (!mixed) return;

  // An angle bracket is taken for a comparison, unless that gives too many expressions.
  std::vector<std::string> names = split(expressions, "([{", ")]}");
  if (names.size() != groups.size()) names = split(expressions, "([{<", ")]}>");
  names.resize(groups.size(), std::string{expressions});
  NamedTensors all;
  for (size_t i = 0; i < groups.size(); ++i) {
    for (const auto& [member, tensor] : groups[i]) {
      const char* dot = member.empty() || member.starts_with('[') ? "" : ".";
      all.push_back({c10::str(names[i], dot, member), tensor});
    }
  }
  raise_mixed_devices("ATGUARD_CHECK_SAME_DEVICE", all, Origin{site});
}

}  // namespace atguard::detail
