// The kernel bodies that move bytes along a plan. They are blind to dtype, except that Add is
// float.
#pragma once

#include <c10/macros/Macros.h>

#include <ATen/cuda/detail/IntegerDivider.cuh>
#include <type_traits>

#include "cuda/action.h"
#include "cuda/portable.h"

namespace atguard::kernels {

/// Finds where a row starts on both sides. Offsets count words, and `Offset` is 32 bits wide
/// whenever they fit.
template <class Offset>
struct Locator {
  static constexpr int kMaxDims = 4;
  using Unsigned = std::make_unsigned_t<Offset>;

  struct Index {
    const void* data;
    Offset extent;
    /// The table's step for a step of one in the index value.
    Offset table_stride;
    Offset strides[kMaxDims];
    bool wide;
  };
  struct Place {
    Offset dense;
    Offset table;
  };

  int rank;
  int index_count;
  /// Innermost first.
  at::cuda::detail::IntDivider<Unsigned> sizes[kMaxDims];
  Offset dense_strides[kMaxDims];
  Offset table_strides[kMaxDims];
  Index indices[kMaxOperands];

  /// With `follow` false the index values are not read, and only `dense` is of use.
  ATGUARD_BODY Place operator()(Offset row, bool follow) const {
    if (rank == 1) return place<1>(row, follow);
    if (rank == 2) return place<2>(row, follow);
    return place<kMaxDims>(row, follow);
  }

 private:
  template <int kRank>
  static ATGUARD_BODY Offset dot(const Offset (&at)[kRank], const Offset (&strides)[kMaxDims]) {
    Offset sum = 0;
    ATGUARD_UNROLL
    for (int dim = 0; dim < kRank; ++dim) sum += at[dim] * strides[dim];
    return sum;
  }

  template <int kRank>
  ATGUARD_BODY Place place(Offset row, bool follow) const {
    Offset at[kRank];
    ATGUARD_UNROLL
    for (int dim = 0; dim < kRank - 1; ++dim) {
      const auto split = sizes[dim].divmod(static_cast<Unsigned>(row));
      at[dim] = static_cast<Offset>(split.mod);
      row = static_cast<Offset>(split.div);
    }
    at[kRank - 1] = row;

    Place result{dot(at, dense_strides), dot(at, table_strides)};
    for (int k = 0; follow && k < index_count; ++k) {
      const Index& index = indices[k];
      // A checked value fits an Offset, so a 32-bit kernel reads only its low half.
      const Offset position = dot(at, index.strides);
      const auto value =
          index.wide ? static_cast<Offset>(static_cast<const int64_t*>(index.data)[position])
                     : static_cast<Offset>(static_cast<const int32_t*>(index.data)[position]);
      result.table += (value < 0 ? value + index.extent : value) * index.table_stride;
    }
    return result;
  }
};

template <class Word>
ATGUARD_BODY void add_floats(Word* target, const Word& addend) {
  constexpr int kFloats = static_cast<int>(sizeof(Word)) / 4;
  auto* sums = reinterpret_cast<float*>(target);
  const auto* terms = reinterpret_cast<const float*>(&addend);
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  constexpr int kSingles = kFloats == 4 ? 0 : kFloats;
  if (kFloats == 4) {
    atomicAdd(reinterpret_cast<float4*>(sums), *reinterpret_cast<const float4*>(terms));
  }
#else
  constexpr int kSingles = kFloats;
#endif
  ATGUARD_UNROLL
  for (int i = 0; i < kSingles; ++i) {
#ifdef __CUDA_ARCH__
    atomicAdd(sums + i, terms[i]);
#else
    DeviceAtomic<float>{sums[i]}.fetch_add(terms[i]);
#endif
  }
}

template <class Word, class Offset>
struct Move {
  /// Words that a thread loads before it stores any.
  static constexpr int kInFlight = 4;

  Word* dense;
  Word* table;
  Word pattern;
  Offset rows;
  Offset row_words;
  /// A row is shared by 2^lane_bits adjacent threads, so that their accesses coalesce.
  int lane_bits;
  Locator<Offset> locate;

  ATGUARD_BODY void operator()(Action action, Thread thread) const {
    if (action == Action::None) return;
    if (row_words == 1 && action == Action::Read) {
      read_elements(thread);
      return;
    }
    const auto lane = static_cast<Offset>(thread.id & ((1 << lane_bits) - 1));
    for (int64_t row = thread.id >> lane_bits; row < rows; row += thread.count >> lane_bits) {
      const auto place = locate(static_cast<Offset>(row), action != Action::FillDense);
      if (action == Action::FillDense || action == Action::FillTable) {
        fill_row(action == Action::FillDense ? dense + place.dense : table + place.table, lane);
      } else if (action == Action::Read) {
        move_row(dense + place.dense, table + place.table, lane, false);
      } else {
        move_row(table + place.table, dense + place.dense, lane, action == Action::Add);
      }
    }
  }

 private:
  ATGUARD_BODY void read_elements(Thread thread) const {
    for (int64_t first = thread.id; first < rows; first += kInFlight * thread.count) {
      typename Locator<Offset>::Place places[kInFlight];
      Word words[kInFlight];
      ATGUARD_UNROLL
      for (int k = 0; k < kInFlight; ++k) {
        const int64_t row = first + k * thread.count;
        places[k] = locate(static_cast<Offset>(row < rows ? row : first), true);
      }
      ATGUARD_UNROLL
      for (int k = 0; k < kInFlight; ++k) words[k] = table[places[k].table];
      ATGUARD_UNROLL
      for (int k = 0; k < kInFlight; ++k) {
        if (first + k * thread.count < rows) dense[places[k].dense] = words[k];
      }
    }
  }

  ATGUARD_BODY void fill_row(Word* to, Offset lane) const {
    for (Offset i = lane; i < row_words; i += 1 << lane_bits) to[i] = pattern;
  }

  ATGUARD_BODY void move_row(Word* to, const Word* from, Offset lane, bool add) const {
    for (Offset first = lane; first < row_words; first += kInFlight << lane_bits) {
      Word words[kInFlight] = {};
      ATGUARD_UNROLL
      for (int k = 0; k < kInFlight; ++k) {
        const Offset i = first + (k << lane_bits);
        if (i < row_words) words[k] = from[i];
      }
      ATGUARD_UNROLL
      for (int k = 0; k < kInFlight; ++k) {
        const Offset i = first + (k << lane_bits);
        if (i >= row_words) break;
        if (add) {
          add_floats(to + i, words[k]);
        } else {
          to[i] = words[k];
        }
      }
    }
  }
};

}  // namespace atguard::kernels
