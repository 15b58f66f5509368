// An op that has passed its checks calls other ops, which need not scan the same tensor again.
#pragma once

#include "src/rules/call.h"
#include "src/rules/check.h"

namespace atguard {

/// Lives while a checked op runs. Code of any kind may run beneath it, such as a saved-tensor hook,
/// so it vouches for the tensors that were checked and for nothing else.
class Trust {
 public:
  explicit Trust(const Call& call);
  ~Trust();
  Trust(const Trust&) = delete;
  Trust& operator=(const Trust&) = delete;

  /// Tells the innermost op that these values are within the limit, as of now.
  static void add(const Tensor& values, const Limit& limit);
  /// Whether an enclosing op vouches for a check of the innermost one.
  static bool covers(const Check& check);

 private:
  struct Trusted {
    Tensor values;
    Limit limit;
    uint32_t version;
  };

  const Call& call_;
  Trust* outer_;
  c10::SmallVector<Trusted, 2> trusted_;
};

}  // namespace atguard
