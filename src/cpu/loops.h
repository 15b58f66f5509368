// Makes a Kernel of a row op. A row op is called as op(table row, dense row), returns a Doubt, and
// has:
//   bytes()  the length of a row;
//   kWidth   the same if it is a small constant, and otherwise 0;
//   kAction  what it does;
//   kPacked  whether it is common enough for a loop of its own over packed plans;
// and perhaps in_vectors(), which does the same at the other Pace.
#pragma once

#include "src/cpu/bounds.h"
#include "src/cpu/floats.h"
#include "src/cpu/isa.h"
#include "src/cpu/kernel.h"

namespace atguard::cpu {

/// Not zero if the job has become doubtful. Unlike a bool, it lets a loop vectorize.
using Doubt = uint32_t;

template <class Op>
class KernelOf final : public Kernel {
 public:
  explicit KernelOf(const Op& op) : Kernel({Op::kWidth != 0, Op::kPacked}), op_(op) {}

  void move(const Block& block) const override {
    if constexpr (Op::kWidth == 0) {
      note(vectorized([&] { return move_rows(op_, block); }));
    } else {
      note(block.lanes.count == 1 ? move_rows(op_, block) : move_lanes(block));
    }
  }

  bool move_runs(const Plan& plan) const override {
    return plan.indices[0].width == 8 ? move_runs_of<int64_t>(plan) : move_runs_of<int32_t>(plan);
  }

 private:
  template <int64_t kStride>
  using Fixed = std::integral_constant<int64_t, kStride>;
  static constexpr bool kFills = Op::kAction == Action::FillTable;
  static constexpr bool kPaced = requires(Op op) { op.in_vectors(nullptr, nullptr); };

  void note(Doubt doubt) const {
    if (doubt != 0) doubtful.store(true, std::memory_order_relaxed);
  }

  static Doubt move_rows(const Op op, const Block block) {
    Doubt doubt = 0;
    int64_t i = 0;
    if (const int64_t ahead = rows_ahead(op.bytes());
        block.scattered.offsets != nullptr && ahead < block.count) {
      const auto fetch = [&](int64_t row) {
        prefetch_row(block.scattered.base, block.scattered.offsets[row], op.bytes());
      };
      for (int64_t row = 0; row < ahead; ++row) fetch(row);
      for (; i + ahead < block.count; ++i) {
        fetch(i + ahead);
        doubt |= op(block.table[i], block.dense[i]);
      }
    }
    for (; i < block.count; ++i) doubt |= op(block.table[i], block.dense[i]);
    return doubt;
  }

  template <class TableStride, class DenseStride>
  static Doubt along_lanes(const Op op, std::byte* __restrict table, std::byte* __restrict dense,
                           int64_t count, TableStride table_stride, DenseStride dense_stride) {
    Doubt doubt = 0;
    if constexpr (std::is_same_v<TableStride, int64_t>) {
#pragma GCC unroll 4
      for (; count > 0; --count, table += table_stride, dense += dense_stride) {
        doubt |= op(table, dense);
      }
    } else {
      int64_t i = 0;
      if constexpr (kPaced) {
        i = count / kChunk * kChunk;
        in_vectors_over(i, [&](int64_t k) {
          doubt |= op.in_vectors(table + k * table_stride, dense + k * dense_stride);
        });
      }
      for (; i < count; ++i) doubt |= op(table + i * table_stride, dense + i * dense_stride);
    }
    return doubt;
  }

  Doubt move_lanes(const Block& rows) const {
    const auto with_strides = [&](auto table_stride, auto dense_stride) {
      constexpr int64_t kAhead = 8;
      const Op op = op_;
      const Block block = rows;
      // Of lanes that lie far apart, only the first is fetched.
      const auto span = [&](int64_t stride) {
        return stride < kCacheLine
                   ? std::clamp(stride * block.lanes.count, kCacheLine, 4 * kCacheLine)
                   : kCacheLine;
      };
      const int64_t table_span = span(table_stride);
      const int64_t dense_span = span(dense_stride);
      Doubt doubt = 0;
      for (int64_t i = 0; i < block.count; ++i) {
        const int64_t later = std::min(i + kAhead, block.count - 1);
        prefetch_row(block.table.base, block.table.offsets[later], table_span);
        prefetch_row(block.dense.base, block.dense.offsets[later], dense_span);
        doubt |= along_lanes(op, block.table[i], block.dense[i], block.lanes.count, table_stride,
                             dense_stride);
      }
      return doubt;
    };
    // An expanded operand, and every other element, are worth vectors.
    const Lanes lanes = rows.lanes;
    const auto are = [&](int64_t table, int64_t dense) {
      return lanes.table_stride == table && lanes.dense_stride == dense;
    };
    constexpr int64_t kOne = Op::kWidth;
    if constexpr (Op::kAction == Action::Read) {
      if (are(0, kOne)) return vectorized([&] { return with_strides(Fixed<0>{}, Fixed<kOne>{}); });
      if (are(2 * kOne, kOne)) {
        return vectorized([&] { return with_strides(Fixed<2 * kOne>{}, Fixed<kOne>{}); });
      }
    } else if constexpr (!kFills && Op::kAction != Action::None) {
      if (are(kOne, 0)) return vectorized([&] { return with_strides(Fixed<kOne>{}, Fixed<0>{}); });
      // So is costly arithmetic, even if its terms must be picked up one by one.
      if constexpr (kPaced && kOne == 2) {
        if (lanes.table_stride == kOne && lanes.count >= kChunk) {
          return vectorized([&] { return with_strides(Fixed<kOne>{}, lanes.dense_stride); });
        }
      }
    }
    return with_strides(lanes.table_stride, lanes.dense_stride);
  }

  template <class T>
  bool move_runs_of(const Plan& plan) const {
    if constexpr (Op::kPacked) {
      if (is_packed(plan)) return move_packed<T>(plan);
    }
    if constexpr (Op::kWidth != 0) return move_strided<T>(plan);
    TORCH_INTERNAL_ASSERT(false, "this kernel has no loop for the plan");
  }

  /// Calls move_run(indices, table, dense) for each step along the second dimension.
  template <class T, class MoveRun>
  static bool for_each_run(const Plan& plan, const MoveRun& move_run) {
    const int64_t index_stride = plan.indices[0].strides[1];
    const int64_t table_stride = plan.table_strides[1];
    const int64_t dense_stride = plan.dense_strides[1];
    const std::byte* values = plan.indices[0].data;
    std::byte* table = plan.table;
    std::byte* dense = plan.dense;
    for (int64_t left = plan.sizes[1];
         move_run(reinterpret_cast<const T*>(values), table, dense);) {
      if (--left == 0) return true;
      values += index_stride;
      table += table_stride;
      dense += dense_stride;
    }
    return false;
  }

  template <class T>
  [[gnu::flatten, gnu::noinline]] bool move_packed(const Plan& plan) const {
    const auto move_all = [&] {
      Doubt doubt = 0;
      const bool good =
          for_each_run<T>(plan, [&](const T* values, std::byte* table, std::byte* dense) {
            return move_packed_run(op_, plan, values, table, dense, doubt);
          });
      note(doubt);
      return good;
    };
    if constexpr (Op::kWidth == 0) {
      return vectorized(move_all);
    } else {
      return move_all();
    }
  }

  template <class T>
  static bool move_packed_run(const Op op, const Plan& plan, const T* values, std::byte* table,
                              std::byte* dense, Doubt& doubt) {
    const int64_t bytes = op.bytes();
    const int64_t count = plan.sizes[0];
    const int64_t window = window_bytes(plan);
    const Bounds bounds{plan.indices[0]};
    // Picks in random order hide from the processor that it is going through the windows in turn.
    if (plan.rank > 1 && window <= kNearBytes && bytes < kCacheLine) {
      for (int64_t at = 0; at < window; at += kCacheLine) {
        prefetch_row(table, plan.table_strides[1] + at, 1);
      }
    }
    const auto move = [&](int64_t i) {
      uint64_t row = 0;
      if (!bounds.resolve(values[i], row)) return false;
      doubt |= op(table + row * bytes, kFills ? dense : dense + i * bytes);
      return true;
    };
    // Among many cache misses in the table, the processor loses track of the sequential ones.
    const auto prefetch_streams = [&](int64_t i) {
      prefetch_row(reinterpret_cast<const std::byte*>(values + i), kStreamAhead, 1);
      if (!kFills && bytes <= kCacheLine) prefetch_row(dense + i * bytes, kStreamAhead, 1);
    };
    int64_t i = 0;
    for (const int64_t ahead = rows_ahead(bytes); window > kCachedBytes && i + ahead < count; ++i) {
      prefetch_streams(i);
      prefetch_row(table, static_cast<uint64_t>(values[i + ahead]) * bytes, bytes);
      if (!move(i)) return false;
    }
    for (constexpr int kGroup = 8; Op::kWidth != 0 && i + kGroup <= count; i += kGroup) {
      if (window > kNearBytes) prefetch_streams(i);
#pragma GCC unroll 8
      for (int k = 0; k < kGroup; ++k) {
        if (!move(i + k)) return false;
      }
    }
    for (; i < count; ++i) {
      if (!move(i)) return false;
    }
    return true;
  }

  template <class T>
  [[gnu::flatten, gnu::noinline]] bool move_strided(const Plan& plan) const {
    const Op op = op_;
    const Bounds bounds{plan.indices[0]};
    const int64_t count = plan.sizes[0];
    const int64_t index_stride = plan.indices[0].strides[0] / int64_t{sizeof(T)};
    const int64_t row_stride = plan.indices[0].table_stride;
    const int64_t table_stride = plan.table_strides[0];
    const int64_t dense_stride = plan.dense_strides[0];
    Doubt doubt = 0;
    const bool good =
        for_each_run<T>(plan, [&](const T* values, std::byte* table, std::byte* dense) {
#pragma GCC unroll 4
          for (int64_t i = 0; i < count; ++i) {
            uint64_t row = 0;
            if (!bounds.resolve(values[i * index_stride], row)) return false;
            doubt |= op(table + i * table_stride + row * row_stride, dense + i * dense_stride);
          }
          return true;
        });
    note(doubt);
    return good;
  }

  Op op_;
};

}  // namespace atguard::cpu
