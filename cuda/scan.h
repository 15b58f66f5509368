// The pre-pass: decides which operands hold a bad value. A valid input causes no write.
#pragma once

#include "cuda/operand.h"
#include "cuda/verdict.h"

namespace atguard::kernels {

struct Scan {
  /// Vectors that a thread loads before it looks at any.
  static constexpr int kInFlight = 4;

  Verdict* verdict;
  Report* report;
  int operand_count;
  Operand operands[kMaxOperands];

  /// @returns whether this thread was the first to find a bad value.
  ATGUARD_BODY bool operator()(Thread thread) const {
    uint32_t failed = 0;
    for (int i = 0; i < operand_count; ++i) {
      if (finds_bad(operands[i], thread)) failed |= 1U << i;
    }
    if (failed == 0 || DeviceAtomic<uint32_t>{verdict->failed}.fetch_or(failed) != 0) return false;
    SystemAtomic<uint32_t>{report->flag}.store(1);
    return true;
  }

 private:
  static ATGUARD_BODY bool finds_bad(const Operand& operand, Thread thread) {
    if (operand.dense && operand.run == 0) {
      switch (operand.width) {
        case 8:
          return finds_bad_dense<int64_t>(operand, thread);
        case 4:
          return finds_bad_dense<int32_t>(operand, thread);
        case 2:
          return finds_bad_dense<int16_t>(operand, thread);
        default:
          break;
      }
    }
    bool bad = false;
    for (int64_t i = thread.id; i < operand.count; i += thread.count) {
      bad |= operand.refuses(i, operand.at(i));
    }
    return bad;
  }

  template <class T>
  static ATGUARD_BODY bool finds_bad_dense(const Operand& operand, Thread thread) {
    constexpr int kSize = Vector<T>::kSize;
    const Range range = operand.range;
    const auto* values = static_cast<const T*>(operand.data);
    const auto to_aligned =
        static_cast<int64_t>(-reinterpret_cast<uintptr_t>(values) % 16 / sizeof(T));
    const int64_t head = to_aligned < operand.count ? to_aligned : operand.count;
    const int64_t vectors = (operand.count - head) / kSize;
    const int64_t tail = head + vectors * kSize + thread.id;

    bool bad = (thread.id < head && range.refuses(values[thread.id])) ||
               (tail < operand.count && range.refuses(values[tail]));
    const auto* middle = reinterpret_cast<const Vector<T>*>(values + head);
    for (int64_t first = thread.id; first < vectors; first += kInFlight * thread.count) {
      Vector<T> loaded[kInFlight];
      ATGUARD_UNROLL
      for (int k = 0; k < kInFlight; ++k) {
        const int64_t i = first + k * thread.count;
        loaded[k] = middle[i < vectors ? i : first];
      }
      ATGUARD_UNROLL
      for (const Vector<T>& vector : loaded) {
        ATGUARD_UNROLL
        for (const T value : vector.items) bad |= range.refuses(value);
      }
    }
    return bad;
  }
};

}  // namespace atguard::kernels
