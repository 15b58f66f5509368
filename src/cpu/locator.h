#pragma once

#include "src/cpu/walker.h"
#include "src/plan/plan.h"

namespace atguard::cpu {

/// Goes through a plan's rows, and turns its indices into offsets.
class Locator {
 public:
  /// The table offset of a row that has the plan's padding index.
  static constexpr uint64_t kPadding = ~uint64_t{0};

  explicit Locator(const Plan& plan);

  /// Locates the next `count` rows on both sides. @returns false if an index is bad.
  bool next(int64_t count, uint64_t* table_offsets, uint64_t* dense_offsets);

 private:
  const Plan& plan_;
  Walker table_;
  Walker dense_;
  std::array<Walker, kernels::kMaxOperands> indices_;
};

}  // namespace atguard::cpu
