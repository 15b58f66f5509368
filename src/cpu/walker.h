#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace atguard::cpu {

/// Steps through a strided space, innermost dimension first, in runs that are as long as possible.
class Walker {
 public:
  static constexpr int kMaxDims = 4;

  Walker() = default;
  Walker(int rank, const int64_t* sizes, const int64_t* strides)
      : sizes_{sizes[0], 1, 1, 1}, strides_{strides[0]}, at_{}, offset_(0) {
    for (int dim = 1, last = 0; dim < rank; ++dim) {
      if (strides[dim] != strides_[last] * sizes_[last]) strides_[++last] = strides[dim];
      sizes_[last] *= sizes[dim];
    }
  }

  /// The step within a run.
  int64_t stride() const { return strides_[0]; }

  /// The offset of the next place.
  int64_t next() {
    const int64_t offset = offset_ + at_[0] * strides_[0];
    if (++at_[0] == sizes_[0]) carry();
    return offset;
  }

  /// Covers the next `count` places with calls of run(places before, length, offset).
  template <class Run>
  void take(int64_t count, const Run& run) {
    for (int64_t done = 0; done < count;) {
      const int64_t length = std::min(count - done, sizes_[0] - at_[0]);
      run(done, length, offset_ + at_[0] * strides_[0]);
      done += length;
      at_[0] += length;
      if (at_[0] == sizes_[0]) carry();
    }
  }

 private:
  void carry() {
    at_[0] = 0;
    for (int dim = 1; dim < kMaxDims; ++dim) {
      offset_ += strides_[dim];
      if (++at_[dim] < sizes_[dim]) return;
      offset_ -= strides_[dim] * sizes_[dim];
      at_[dim] = 0;
    }
  }

  std::array<int64_t, kMaxDims> sizes_;
  std::array<int64_t, kMaxDims> strides_;
  std::array<int64_t, kMaxDims> at_;
  int64_t offset_;
};

}  // namespace atguard::cpu
