// After a failed scan: gathers the facts for the error while the bad tensor is still there.
// The CPU runs this same code, which is why an error reads the same on every device.
#pragma once

#include "cuda/scan.h"

namespace atguard::kernels {

class Summary {
 public:
  /// Every thread that takes part ends in a few atomics on one cache line, so few take part.
  static constexpr int64_t kMaxThreads = 8192;

  /// For the threads of a later launch than the scan's. The last to finish writes the report.
  static ATGUARD_BODY void run(const Scan& scan, Thread thread) {
    Verdict& verdict = *scan.verdict;
    if (verdict.failed == 0) return;
    int first = 0;
    while ((verdict.failed >> first & 1U) == 0) ++first;

    merge(tally(scan.operands[first], thread), verdict);
    if (DeviceAtomic<uint32_t>{verdict.finished}.fetch_add(1) + 1 == thread.count) {
      publish(scan.operands[first], first, verdict, *scan.report);
    }
  }

  /// For one thread, while the scan's others may still run.
  static ATGUARD_BODY void run_alone(const Scan& scan) {
    for (int i = 0; i < scan.operand_count; ++i) {
      const Verdict all = tally(scan.operands[i], Thread{0, 1});
      if (all.count == 0 && i + 1 < scan.operand_count) continue;
      merge(all, *scan.verdict);
      return publish(scan.operands[i], i, *scan.verdict, *scan.report);
    }
  }

 private:
  static constexpr uint64_t kSign = uint64_t{1} << 63;

  static ATGUARD_BODY void raise(uint64_t& target, uint64_t value) {
    if (value > target) target = value;
  }

  static ATGUARD_BODY Verdict tally(const Operand& operand, Thread thread) {
    Verdict share{};
    for (int64_t i = thread.id; i < operand.count; i += thread.count) {
      const int64_t value = operand.at(i);
      const bool bad = operand.refuses(i, value);
      if (bad) {
        ++share.count;
        raise(share.position, ~static_cast<uint64_t>(i));
      }
      if (operand.is_nan(value)) {
        ++share.nans;
      } else if (!operand.range.is_exempt(value)) {
        const uint64_t key = static_cast<uint64_t>(operand.ordered(value)) ^ kSign;
        raise(share.low, ~key);
        raise(share.high, key);
        raise(share.bad_low, bad ? ~key : 0);
        raise(share.bad_high, bad ? key : 0);
      }
    }
    return share;
  }

  static ATGUARD_BODY void merge(const Verdict& share, Verdict& verdict) {
    DeviceAtomic<uint64_t>{verdict.count}.fetch_add(share.count);
    DeviceAtomic<uint64_t>{verdict.nans}.fetch_add(share.nans);
    atomic_max(verdict.position, share.position);
    atomic_max(verdict.low, share.low);
    atomic_max(verdict.high, share.high);
    atomic_max(verdict.bad_low, share.bad_low);
    atomic_max(verdict.bad_high, share.bad_high);
  }

  static ATGUARD_BODY uint64_t load(uint64_t& field) {
    return DeviceAtomic<uint64_t>{field}.load();
  }

  static ATGUARD_BODY int64_t value_of(const Operand& operand, uint64_t key) {
    return operand.ordered(static_cast<int64_t>(key ^ kSign));
  }

  static ATGUARD_BODY void publish(const Operand& operand, int number, Verdict& verdict,
                                   Report& report) {
    const SystemAtomic<uint32_t> failures{report.failures};
    const uint32_t earlier = failures.load();
    if (earlier == SystemAtomic<uint32_t>{report.collected}.load()) {
      const auto count = static_cast<int64_t>(load(verdict.count));
      // No bad value is left only if another stream rewrote the tensor since the scan.
      const int64_t position = count == 0 ? 0 : static_cast<int64_t>(~load(verdict.position));
      report.finding = Finding{number,
                               position,
                               operand.at(position),
                               operand.at(position == 0 ? 0 : position - 1),
                               count,
                               static_cast<int64_t>(load(verdict.nans)),
                               value_of(operand, ~load(verdict.low)),
                               value_of(operand, load(verdict.high)),
                               value_of(operand, ~load(verdict.bad_low)),
                               value_of(operand, load(verdict.bad_high))};
    }
    failures.store(earlier + 1);
    if (report.alarm != nullptr) SystemAtomic<uint32_t>{*report.alarm}.store(1);
  }
};

/// Does nothing after a good verdict.
struct Summarize {
  Scan scan;

  ATGUARD_BODY void operator()(Thread thread) const { Summary::run(scan, thread); }
};

/// Saves a launch where one thread can write the summary in a few milliseconds.
struct ScanAndSummarize {
  static constexpr int64_t kMaxValues = 65'536;

  Scan scan;

  ATGUARD_BODY void operator()(Thread thread) const {
    if (scan(thread)) Summary::run_alone(scan);
  }
};

}  // namespace atguard::kernels
