#include "src/cpu/packed.h"

#include "src/cpu/isa.h"
#include "src/cpu/rows.h"
#include "src/cpu/walker.h"

namespace atguard::cpu {
namespace {

/// A window of this size stays in the first-level cache.
constexpr int64_t kNearBytes = 16 << 10;

/// The part of the table that one run along the innermost dimension can reach.
int64_t window_bytes(const Plan& plan) { return plan.indices[0].extent * plan.row_bytes; }

template <class T, class Op>
bool move_run(const Op op, const T* values, int64_t count, std::byte* table, std::byte* dense,
              const Plan::Index& index, int64_t window) {
  const int64_t bytes = op.bytes();
  const auto extent = static_cast<uint64_t>(index.extent);
  const auto wrap = static_cast<uint64_t>(-index.low);
  constexpr bool kFills = requires { op.pattern; };
  const auto move = [&](int64_t i) {
    auto row = static_cast<uint64_t>(int64_t{values[i]});
    if (row >= extent) [[unlikely]] {
      row += wrap;
      if (row >= wrap) return false;
    }
    op(table + row * bytes, kFills ? dense : dense + i * bytes);
    return true;
  };
  // Among many cache misses in the table, the processor loses track of the sequential ones.
  const auto prefetch_streams = [&](int64_t i) {
    constexpr int64_t kAhead = 2048;
    prefetch_row(reinterpret_cast<const std::byte*>(values + i), kAhead, 1);
    if (!kFills && bytes <= 16) prefetch_row(dense + i * bytes, kAhead, 1);
  };
  int64_t i = 0;
  for (const int64_t ahead = rows_ahead(bytes); window > kCachedBytes && i + ahead < count; ++i) {
    prefetch_streams(i);
    prefetch_row(table, static_cast<uint64_t>(values[i + ahead]) * bytes, bytes);
    if (!move(i)) return false;
  }
  for (constexpr int kGroup = 8; i + kGroup <= count; i += kGroup) {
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

template <class T, class Op>
bool walk_packed(const Plan& plan, const Op& op) {
  const Plan::Index& index = plan.indices[0];
  const auto outer = [&](const Plan::Dims& strides) {
    return Walker{plan.rank - 1, &plan.sizes[1], &strides[1]};
  };
  Walker indices = outer(index.strides);
  Walker table = outer(plan.table_strides);
  Walker dense = outer(plan.dense_strides);
  const int64_t count = plan.sizes[0];
  const int64_t window = window_bytes(plan);
  // Picks in random order hide from the processor that it is going through the windows in turn.
  const int64_t lookahead =
      plan.rank > 1 && window <= kNearBytes && plan.row_bytes < kCacheLine ? window : 0;
  return vectorized([&] {
    for (int64_t runs = plan.rows() / count; runs > 0; --runs) {
      std::byte* const rows = plan.table + table.next();
      for (int64_t at = 0; at < lookahead; at += kCacheLine)
        prefetch_row(rows, table.stride() + at, 1);
      if (!move_run(op, reinterpret_cast<const T*>(index.data + indices.next()), count, rows,
                    plan.dense + dense.next(), index, window)) {
        return false;
      }
    }
    return true;
  });
}

}  // namespace

bool is_packed(const Plan& plan) {
  const Plan::Index& index = plan.indices[0];
  // Few picks from each of many windows are better prefetched by looking across the runs.
  const bool sparse = plan.rank > 1 &&
                      plan.sizes[0] * 2 * std::max(plan.row_bytes, kCacheLine) < window_bytes(plan);
  return plan.index_count == 1 && !sparse && plan.sizes[0] >= 8 &&
         index.strides[0] == index.width && index.table_stride == plan.row_bytes &&
         plan.table_strides[0] == 0 &&
         (plan.action == Action::FillTable || plan.dense_strides[0] == plan.row_bytes);
}

bool run_packed(const Plan& plan) {
  return with_row_op(plan, [&](const auto& op) {
    return plan.indices[0].width == 8 ? walk_packed<int64_t>(plan, op)
                                      : walk_packed<int32_t>(plan, op);
  });
}

}  // namespace atguard::cpu
