// The innermost loops, compiled once for each thing that is done to a row. The order in which rows
// are visited is decided above this interface, and is the same for all of them.
#pragma once

#include <c10/util/FunctionRef.h>

#include <atomic>

#include "src/plan/plan.h"

namespace atguard::cpu {

/// A dimension along which no index changes, so that one located row stands for `count` of them.
struct Lanes {
  int64_t count = 1;
  int64_t table_stride = 0;
  int64_t dense_stride = 0;
};

/// Rows are located this many at a time: that loop vectorizes, and tells the next what to prefetch.
inline constexpr int64_t kBlockRows = 512;
using Offsets = std::array<uint64_t, kBlockRows>;

/// The rows of one side of a block.
struct Side {
  std::byte* base;
  const uint64_t* offsets;

  std::byte* operator[](int64_t row) const { return base + offsets[row]; }
};

/// Rows whose indices have been checked.
struct Block {
  Side table;
  Side dense;
  int64_t count;
  /// The side to prefetch, if its offsets are set.
  Side scattered{};
  Lanes lanes{};
};

class Kernel {
 public:
  /// The loops that a kernel has beyond `move`.
  struct Loops {
    /// `move` takes lanes, and `move_runs` any strides.
    bool strided;
    /// `move_runs` takes plans that are `packed`.
    bool packed;
  };

  explicit Kernel(Loops loops) : loops(loops) {}

  virtual void move(const Block& block) const = 0;
  /// Checks and moves in one pass the two innermost dimensions of a plan with one index.
  /// @returns false on meeting a bad index.
  virtual bool move_runs(const Plan& plan) const = 0;

  const Loops loops;
  /// See Job::doubtful.
  mutable std::atomic<bool> doubtful{false};

 protected:
  ~Kernel() = default;
};

/// Below this length, a loop's preparations cost more than they save.
inline constexpr int64_t kShortRun = 8;

/// Whether a long, contiguous index picks among adjacent rows, for a contiguous dense side.
inline bool is_packed(const Plan& plan) {
  const Plan::Index& index = plan.indices[0];
  return plan.sizes[0] >= kShortRun && index.strides[0] == index.width &&
         index.table_stride == plan.row_bytes && plan.table_strides[0] == 0 &&
         (plan.action == Action::FillTable || plan.dense_strides[0] == plan.row_bytes);
}

/// The part of the table that one run along the innermost dimension of a packed plan can reach.
inline int64_t window_bytes(const Plan& plan) { return plan.indices[0].extent * plan.row_bytes; }

using UseKernel = c10::function_ref<bool(const Kernel&)>;

/// For Read, Write and FillTable.
bool with_copy_kernel(const Plan& plan, UseKernel use);
/// For Add and Reduce.
bool with_arithmetic_kernel(const Plan& plan, UseKernel use);

inline bool with_kernel(const Plan& plan, UseKernel use) {
  const bool computes = plan.action == Action::Add || plan.action == Action::Reduce;
  return computes ? with_arithmetic_kernel(plan, use) : with_copy_kernel(plan, use);
}

}  // namespace atguard::cpu
