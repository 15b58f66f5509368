// Where in the user's program something happened.
#pragma once

#include <atguard/detail/scope.h>
#include <c10/util/SmallVector.h>

#include <optional>
#include <string>

namespace atguard {

/// Cheap to take. The slow part, finding names and lines, waits until describe().
class Origin {
 public:
  Origin() = default;
  explicit Origin(Site site) : site_(site) {}

  /// The running drop-in op's call site, or else this thread's stack.
  static Origin here();

  /// Such as "evaluate(Net&), train.cpp:88". Empty if no C++ code of the user's is on the stack.
  std::string describe() const;

 private:
  static constexpr int kMaxFrames = 56;

  std::optional<Site> site_;
  c10::SmallVector<void*, kMaxFrames> frames_;
  /// The autograd node that was running.
  std::string node_;
};

}  // namespace atguard
