#pragma once

#include "src/cpu/cache.h"
#include "src/plan/plan.h"

namespace atguard::cpu {

/// Turns an index into a row. A copy lives in registers, whatever the loop around it writes to.
class Bounds {
 public:
  explicit Bounds(const Plan::Index& index) : extent_(index.extent), wrap_(-index.low) {}

  /// @returns false if the index is bad.
  [[nodiscard]] bool resolve(int64_t index, uint64_t& row) const {
    row = static_cast<uint64_t>(index);
    if (row < extent_) [[likely]]
      return true;
    row += wrap_;
    return row < wrap_;
  }

 private:
  uint64_t extent_;
  uint64_t wrap_;
};

/// Calls visit(position, row) along the innermost dimension of a plan with one index.
/// @returns false on meeting a bad index.
template <class Visit>
bool for_each_pick(const Plan& plan, const Visit visit) {
  const Plan::Index& index = plan.indices[0];
  const auto over = [&]<class T>(const T* values) {
    const Bounds bounds{index};
    const int64_t stride = index.strides[0] / int64_t{sizeof(T)};
    const int64_t count = plan.sizes[0];
    const auto pick = [&](int64_t i) {
      uint64_t row = 0;
      if (!bounds.resolve(values[i * stride], row)) return false;
      visit(i, row);
      return true;
    };
    int64_t i = 0;
    for (constexpr int kGroup = 8; i + kGroup <= count; i += kGroup) {
      prefetch_row(reinterpret_cast<const std::byte*>(values + i * stride), kStreamAhead, 1);
#pragma GCC unroll 8
      for (int k = 0; k < kGroup; ++k) {
        if (!pick(i + k)) return false;
      }
    }
    for (; i < count; ++i) {
      if (!pick(i)) return false;
    }
    return true;
  };
  return index.width == 8 ? over(reinterpret_cast<const int64_t*>(index.data))
                          : over(reinterpret_cast<const int32_t*>(index.data));
}

}  // namespace atguard::cpu
