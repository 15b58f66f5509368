// The memory through which the pre-pass speaks to later kernels and to the host.
#pragma once

#include "cuda/portable.h"

namespace atguard::kernels {

/// What is wrong with the first operand that failed. Floating values are bit patterns.
struct Finding {
  int64_t operand;
  /// The lowest bad position among the stored values, its value, and the value before it.
  int64_t position;
  int64_t value;
  int64_t previous;
  int64_t count;
  int64_t nans;
  /// The extremes of all values but exempt ones and NaN, and of the bad ones among them.
  int64_t low;
  int64_t high;
  int64_t bad_low;
  int64_t bad_high;
};

/// In device memory. All zeros means good, so minima are kept inverted and raised like maxima.
struct Verdict {
  /// The gate: one bit for each operand that holds a bad value.
  uint32_t failed;
  /// Threads that have added their share to the summary.
  uint32_t finished;
  uint64_t count;
  uint64_t nans;
  uint64_t position;
  uint64_t low;
  uint64_t high;
  uint64_t bad_low;
  uint64_t bad_high;
};

/// In pinned host memory that the device can write.
struct Report {
  /// Set by the scan.
  uint32_t flag;
  /// Failed runs, counted by the device, and how many of them the host has taken. A graph may
  /// replay many times: `finding` belongs to the first failure not yet taken.
  uint32_t failures;
  uint32_t collected;
  Finding finding;
  /// If not null, set after each failure, so that one word tells the host of them all.
  uint32_t* alarm;
};

/// Makes a verdict good.
struct Reset {
  Verdict* verdict;

  ATGUARD_BODY void operator()(Thread thread) const {
    if (thread.id == 0) *verdict = Verdict{};
  }
};

}  // namespace atguard::kernels
