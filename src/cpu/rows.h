// What the CPU kernels do to one row. Each is called as op(table row, dense row).
#pragma once

#include <cstring>

#include "src/plan/plan.h"

namespace atguard::cpu {

/// Rows of `kWidth` bytes exactly, or with kRagged of any length from `kWidth` up, which takes
/// whole steps and then one last step that overlaps them. Unlike a call of memcpy, it never
/// branches on the length in a way that is hard to predict.
template <int64_t kWidth, bool kRagged>
struct Steps {
  int64_t bytes;

  template <class Step>
  void operator()(const Step& step) const {
    if constexpr (kRagged) {
      for (int64_t at = 0; at < bytes - kWidth; at += kWidth) step(at, kWidth);
      step(bytes - kWidth, kWidth);
    } else {
      step(0, kWidth);
    }
  }
};

struct OneStep {
  int64_t bytes;

  template <class Step>
  void operator()(const Step& step) const {
    step(0, bytes);
  }
};

template <class Row>
struct ReadRow {
  Row row;

  void operator()(const std::byte* table, std::byte* dense) const {
    row([&](int64_t at, int64_t width) { std::memcpy(dense + at, table + at, width); });
  }
};

template <class Row>
struct WriteRow {
  Row row;

  void operator()(std::byte* table, std::byte* dense) const { ReadRow<Row>{row}(dense, table); }
};

template <class Row>
struct FillRow {
  Row row;
  std::array<Pattern, 2> pattern;

  void operator()(std::byte* table, const std::byte* /*dense*/) const {
    row([&](int64_t at, int64_t width) { std::memcpy(table + at, &pattern, width); });
  }
};

/// `kCount` elements, or with 0 as many as `count` says.
template <class T, int64_t kCount>
struct AddRow {
  int64_t count;

  void operator()(std::byte* table, const std::byte* dense) const {
    T* __restrict sums = reinterpret_cast<T*>(table);
    const T* __restrict terms = reinterpret_cast<const T*>(dense);
    for (int64_t i = 0; i < (kCount == 0 ? count : kCount); ++i) sums[i] += terms[i];
  }
};

/// Calls visit(steps) with the fastest steps for a row of this length.
template <class Visit>
bool with_steps(int64_t bytes, const Visit& visit) {
  switch (bytes) {
    case 1:
      return visit(Steps<1, false>{bytes});
    case 2:
      return visit(Steps<2, false>{bytes});
    case 4:
      return visit(Steps<4, false>{bytes});
    case 8:
      return visit(Steps<8, false>{bytes});
    case 16:
      return visit(Steps<16, false>{bytes});
    default:
      if (bytes < 8) return visit(Steps<2, true>{bytes});
      if (bytes < 32) return visit(Steps<8, true>{bytes});
      return visit(Steps<32, true>{bytes});
  }
}

/// Calls visit(op) with the row op that a plan asks for.
template <class Visit>
bool with_row_op(const Plan& plan, const Visit& visit) {
  constexpr int64_t kWorthMemcpy = 2048;
  const int64_t bytes = plan.row_bytes;
  const auto add = [&]<class T>(T) {
    const int64_t count = bytes / sizeof(T);
    return count == 1 ? visit(AddRow<T, 1>{count}) : visit(AddRow<T, 0>{count});
  };
  switch (plan.action) {
    case Action::Read:
      if (bytes >= kWorthMemcpy) return visit(ReadRow<OneStep>{{bytes}});
      return with_steps(bytes, [&]<class Row>(Row row) { return visit(ReadRow<Row>{row}); });
    case Action::Write:
      if (bytes >= kWorthMemcpy) return visit(WriteRow<OneStep>{{bytes}});
      return with_steps(bytes, [&]<class Row>(Row row) { return visit(WriteRow<Row>{row}); });
    case Action::FillTable:
      return with_steps(bytes, [&]<class Row>(Row row) {
        return visit(FillRow<Row>{row, {plan.pattern, plan.pattern}});
      });
    default:
      if (plan.dtype == at::kFloat) return add(float{});
      if (plan.dtype == at::kDouble) return add(double{});
      // Unsigned sums wrap, with the same bits as ATen's signed ones.
      return plan.dtype == at::kLong ? add(uint64_t{}) : add(uint32_t{});
  }
}

}  // namespace atguard::cpu
