// A row of the op table. To guard an op, add a row in table.cpp.
#pragma once

#include <span>

#include "src/plan/job.h"
#include "src/rules/demands.h"

namespace atguard {

/// A legal range, in code and in the words of the manual.
struct Legal {
  void (*demand)(Demands&);
  const char* words;
};

/// An own kernel. It may decline a call, which then goes to ATen's.
struct OwnKernel {
  bool (*plan)(const Call&, const Checks&, Job&) = nullptr;
  const char* words = "stock";
};

/// What the host does in Deferred mode.
enum class Deferral : uint8_t {
  NeverWaits,
  /// A refused call must not draw random numbers, so the host waits, unless a graph is capturing.
  WaitsToSpareGenerator,
  /// No harmless result would be of use: the host waits and the call throws, unless a graph is
  /// capturing.
  Throws,
};

struct Rule {
  /// The name that users know.
  const char* name;
  /// ATen's names, separated by spaces. Every overload with a kernel of its own is hooked.
  /// One that only calls other ops is hooked if marked: with a `+` if they would miss a bad value,
  /// or with a `~` only so that errors use its name.
  std::string_view ops;
  const Legal& legal;
  OwnKernel kernel{};
  Deferral deferral = Deferral::NeverWaits;
};

std::span<const Rule> all_rules();

}  // namespace atguard
