// Finds the two places that each word of a plan lines up.
#pragma once

#include <c10/macros/Macros.h>

#include <ATen/cuda/detail/IntegerDivider.cuh>
#include <type_traits>

#include "cuda/portable.h"

namespace atguard::kernels {

/// Words are numbered along a row, and then along each dimension in turn. Offsets count words.
template <class Offset, int kDims, int kIndices>
struct Locator {
  using Unsigned = std::make_unsigned_t<Offset>;
  /// Words that a thread loads before it stores any: as many as the registers allow.
  static constexpr int kInFlight = kIndices == 1 ? 4 : 8 / sizeof(Offset);
  /// The table offset of a word whose index is out of range.
  static constexpr Offset kNowhere = -1;

  struct Index {
    /// With `wide`, a value is two of these, the low one first. The strides count them.
    const int32_t* data;
    Offset extent;
    /// The table's step for a step of one in the index value.
    Offset table_stride;
    Offset strides[kDims];
    bool wide;
  };
  struct Places {
    Offset dense[kInFlight];
    Offset table[kInFlight];
  };

  int index_count;
  /// The words in a row, and then the size of each dimension but the last.
  at::cuda::detail::IntDivider<Unsigned> sizes[kDims];
  Offset dense_strides[kDims];
  Offset table_strides[kDims];
  Index indices[kIndices];

  /// Reads the index values only if `follow`.
  ATGUARD_BODY Places operator()(const Unsigned (&words)[kInFlight], bool follow) const {
    Places places;
    Offset at[kInFlight][kDims];
    ATGUARD_UNROLL
    for (int k = 0; k < kInFlight; ++k) {
      auto split = sizes[0].divmod(words[k]);
      const auto column = static_cast<Offset>(split.mod);
      ATGUARD_UNROLL
      for (int dim = 0; dim < kDims - 1; ++dim) {
        split = sizes[dim + 1].divmod(split.div);
        at[k][dim] = static_cast<Offset>(split.mod);
      }
      at[k][kDims - 1] = static_cast<Offset>(split.div);
      places.dense[k] = column + dot(at[k], dense_strides);
      places.table[k] = column + dot(at[k], table_strides);
    }
    ATGUARD_NO_UNROLL
    for (int i = 0; follow && i < kIndices && i < index_count; ++i) {
      add_index(indices[i], at, places);
    }
    return places;
  }

 private:
  static ATGUARD_BODY Offset dot(const Offset (&at)[kDims], const Offset (&strides)[kDims]) {
    Offset sum = 0;
    ATGUARD_UNROLL
    for (int dim = 0; dim < kDims; ++dim) sum += at[dim] * strides[dim];
    return sum;
  }

  static ATGUARD_BODY void add_index(const Index& index, const Offset (&at)[kInFlight][kDims],
                                     Places& places) {
    // In halves, so that both widths share their addresses, and all the loads fit the registers.
    int32_t low[kInFlight];
    int32_t high[kInFlight] = {};
    ATGUARD_UNROLL
    for (int k = 0; k < kInFlight; ++k) {
      const int32_t* const halves = index.data + dot(at[k], index.strides);
      low[k] = halves[0];
      if (index.wide) high[k] = halves[1];
    }
    ATGUARD_UNROLL
    for (int k = 0; k < kInFlight; ++k) {
      // The scan has passed these values, but another stream may have rewritten them since.
      const bool narrow = !index.wide || high[k] == low[k] >> 31;
      const bool fits = sizeof(Offset) == 8 || narrow;
      const auto value = static_cast<Offset>(sizeof(Offset) == 4 || narrow
                                                 ? low[k]
                                                 : int64_t{high[k]} * (int64_t{1} << 32) +
                                                       static_cast<uint32_t>(low[k]));
      const Offset row = value < 0 ? value + index.extent : value;
      const bool inside = fits && (kIndices == 1 || places.table[k] != kNowhere) &&
                          static_cast<Unsigned>(row) < static_cast<Unsigned>(index.extent);
      places.table[k] = inside ? places.table[k] + row * index.table_stride : kNowhere;
    }
  }
};

}  // namespace atguard::kernels
