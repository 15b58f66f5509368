// A tensor as the pre-pass sees it: integers of one width, and the range they must lie in.
#pragma once

#include "cuda/portable.h"

namespace atguard::kernels {

/// Floating values are compared as bit patterns. That is exact for a range which starts at zero
/// or above: such values order as their bits do, and negatives and NaN fall outside.
struct Range {
  int64_t low;
  int64_t high;
  int64_t exempt;
  bool exempts;

  ATGUARD_BODY bool is_exempt(int64_t value) const { return exempts && value == exempt; }
  ATGUARD_BODY bool refuses(int64_t value) const {
    return (value < low || value > high) && !is_exempt(value);
  }
};

struct Operand {
  static constexpr int kMaxDims = 4;

  const void* data;
  /// Stored values: an expanded dimension counts once.
  int64_t count;
  Range range;
  /// The bits of infinity for a floating type, else 0.
  int64_t infinity;
  /// Unless 0, values may not decrease within each run of this length.
  int64_t run;
  /// Innermost first, in elements.
  int64_t sizes[kMaxDims];
  int64_t strides[kMaxDims];
  int rank;
  /// Bytes in a value. A single byte is unsigned.
  int width;
  /// The values fill `count` adjacent elements, in whatever order.
  bool dense;
  /// Each run must start at `range.low`.
  bool anchored;

  /// The value at a position in logical order.
  ATGUARD_BODY int64_t at(int64_t position) const {
    int64_t offset = 0;
    for (int dim = 0; dim < rank - 1; ++dim) {
      offset += position % sizes[dim] * strides[dim];
      position /= sizes[dim];
    }
    offset += position * strides[rank - 1];
    switch (width) {
      case 8:
        return static_cast<const int64_t*>(data)[offset];
      case 4:
        return static_cast<const int32_t*>(data)[offset];
      case 2:
        return static_cast<const int16_t*>(data)[offset];
      default:
        return static_cast<const uint8_t*>(data)[offset];
    }
  }

  ATGUARD_BODY bool refuses(int64_t position, int64_t value) const {
    if (range.refuses(value)) return true;
    if (run == 0) return false;
    return position % run == 0 ? anchored && value != range.low : value < at(position - 1);
  }

  /// The bits of a floating value less its sign.
  ATGUARD_BODY int64_t magnitude_mask() const { return infinity | (infinity - 1); }

  ATGUARD_BODY bool is_nan(int64_t value) const {
    return infinity != 0 && (value & magnitude_mask()) > infinity;
  }

  /// Maps a value to an integer that orders as the number does, and back again.
  ATGUARD_BODY int64_t ordered(int64_t value) const {
    return infinity != 0 && value < 0 ? value ^ magnitude_mask() : value;
  }
};

}  // namespace atguard::kernels
