// Where in the user's program something happened.
#pragma once

#include <atguard/detail/scope.h>

#include <optional>
#include <string>

#include "src/diagnosis/stack.h"

namespace atguard {

/// Cheap to take. The slow part, finding names and lines, waits until describe().
class ATGUARD_API Origin {
 public:
  Origin() = default;
  explicit Origin(Site site) : site_(site) {}

  /// The running drop-in op's call site, or else this thread's stack.
  static Origin here();

  /// Such as "evaluate(Net&), train.cpp:88". Empty if no C++ code of the user's is on the stack.
  std::string describe() const;

 private:
  std::optional<Site> site_;
  std::shared_ptr<const ReturnAddresses> frames_;
  /// The autograd node that was running.
  std::string node_;
};

}  // namespace atguard
