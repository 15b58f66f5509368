// The one shape to which every own kernel, on every device, reduces its op.
#pragma once

#include <ATen/core/Tensor.h>

#include <array>
#include <cstddef>
#include <optional>

#include "cuda/action.h"
#include "cuda/portable.h"

namespace atguard {

using kernels::Action;

/// One element, repeated to fill 16 bytes.
using Pattern = std::array<std::byte, 16>;

/// @throws c10::Error if the value does not fit the dtype.
Pattern pattern_of(const at::Scalar& value, at::ScalarType dtype);
Pattern pattern_of(const void* element, int64_t bytes);

/// What Action::Reduce computes. Zeros of both signs tie for a maximum or a minimum.
enum class Reduction : uint8_t { Product, Maximum, Minimum };

/// A walk over up to kMaxDims dimensions. Each step lines up one row of the dense side with one
/// row of the table, which lies at the step's own offset plus what each index adds.
struct Plan {
  static constexpr int kMaxDims = 4;
  /// Innermost first.
  using Dims = std::array<int64_t, kMaxDims>;

  struct Index {
    const std::byte* data;
    int64_t width;
    /// The legal values are [low, extent), and negative ones count from the end.
    int64_t low;
    int64_t extent;
    int64_t table_stride;
    Dims strides;
  };

  /// Starts with a row of one element and no dimensions.
  void start(Action what, const at::Tensor& table_side);
  /// Indices come before dimensions. The stride is in elements.
  void add_index(const at::Tensor& values, int64_t low, int64_t extent, int64_t table_stride);
  /// Adds the next dimension outwards, merged into the row or the last dimension where possible.
  /// Strides are in elements, and `index_strides` may be null for zeros.
  /// @returns false if there is no room for it.
  [[nodiscard]] bool add_dim(int64_t size, int64_t dense_stride, int64_t table_stride,
                             const int64_t* index_strides = nullptr);

  /// Whether an index changes along a dimension.
  bool picks_along(int dim) const;
  /// Whether one vector of indices runs along the innermost dimension, and serves all the others.
  bool picks_whole_rows() const;
  int64_t rows() const { return sizes[0] * sizes[1] * sizes[2] * sizes[3]; }
  /// The offset of the last row under these strides.
  int64_t reach(const Dims& strides) const;
  int64_t table_bytes() const;

  Action action;
  at::ScalarType dtype;
  Reduction reduction;
  /// The later of two tied values is kept.
  bool later_wins;
  /// Rows with this index are passed over, be it in range or not. On the CPU only.
  std::optional<int64_t> padding;
  int rank;
  int index_count;
  // From here on, all strides are in bytes.
  int64_t element_bytes;
  int64_t row_bytes;
  std::byte* dense;
  std::byte* table;
  Dims sizes;
  Dims dense_strides;
  Dims table_strides;
  Pattern pattern;
  std::array<Index, kernels::kMaxOperands> indices;
};

/// The bytes of a tensor that a plan only reads. Unlike data_ptr(), it leaves lazy clones shared.
inline std::byte* readable(const at::Tensor& tensor) {
  return const_cast<std::byte*>(static_cast<const std::byte*>(tensor.const_data_ptr()));
}

inline std::byte* writable(const at::Tensor& tensor) {
  return static_cast<std::byte*>(tensor.mutable_data_ptr());
}

/// Lines up two tensors of one shape and dtype, element for element: `to` is the dense side.
[[nodiscard]] bool plan_copy(const at::Tensor& to, const at::Tensor& from, Plan& plan);

}  // namespace atguard
