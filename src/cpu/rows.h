// What the CPU kernels do to one row. Each is called as op(table row, dense row).
#pragma once

#include <cstring>

#include "src/plan/plan.h"

namespace atguard::cpu {

inline constexpr int64_t kCacheLine = 64;
/// A table beyond this size is unlikely to be in a core's own cache.
inline constexpr int64_t kCachedBytes = 512 << 10;

inline int64_t rows_ahead(int64_t row_bytes) { return row_bytes <= kCacheLine ? 32 : 8; }

/// The offset need not have been checked. The processor follows a long row by itself.
inline void prefetch_row(const std::byte* table, uint64_t offset, int64_t row_bytes) {
  const auto fetch = [&](int64_t at) {
    __builtin_prefetch(
        reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(table) + offset + at));
  };
  const int64_t bytes = std::min<int64_t>(row_bytes, 512);
  fetch(0);
  for (int64_t at = kCacheLine; at < bytes; at += kCacheLine) fetch(at);
  if (bytes > 16) fetch(bytes - 1);
}

/// Covers a row in steps of `kWidth` bytes, the last of which may overlap the one before. Unlike a
/// call of memcpy, it never branches on the length. `kSteps` is 1, 2, or 0 for any number.
template <int64_t kWidth, int kSteps>
struct Steps {
  int64_t length;

  int64_t bytes() const { return kSteps == 1 ? kWidth : length; }

  template <class Step>
  void operator()(const Step& step) const {
    step(0, kWidth);
    for (int64_t at = kWidth; kSteps == 0 && at < length - kWidth; at += kWidth) step(at, kWidth);
    if (kSteps != 1) step(length - kWidth, kWidth);
  }
};

struct OneStep {
  int64_t length;

  int64_t bytes() const { return length; }

  template <class Step>
  void operator()(const Step& step) const {
    step(0, length);
  }
};

template <class Row>
struct ReadRow {
  Row row;

  int64_t bytes() const { return row.bytes(); }
  void operator()(const std::byte* from, std::byte* to) const {
    row([&](int64_t at, int64_t width) { std::memcpy(to + at, from + at, width); });
  }
};

template <class Row>
struct WriteRow {
  Row row;

  int64_t bytes() const { return row.bytes(); }
  void operator()(std::byte* to, const std::byte* from) const { ReadRow<Row>{row}(from, to); }
};

template <class Row>
struct FillRow {
  Row row;
  std::array<Pattern, 4> pattern;

  int64_t bytes() const { return row.bytes(); }
  void operator()(std::byte* table, const std::byte* /*dense*/) const {
    row([&](int64_t at, int64_t width) { std::memcpy(table + at, &pattern, width); });
  }
};

/// `kCount` elements, or with 0 as many as `count` says.
template <class T, int64_t kCount>
struct AddRow {
  int64_t count;

  int64_t bytes() const { return (kCount == 0 ? count : kCount) * int64_t{sizeof(T)}; }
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
      return visit(Steps<1, 1>{bytes});
    case 2:
      return visit(Steps<2, 1>{bytes});
    case 4:
      return visit(Steps<4, 1>{bytes});
    case 8:
      return visit(Steps<8, 1>{bytes});
    case 16:
      return visit(Steps<16, 1>{bytes});
    default:
      if (bytes < 8) return visit(Steps<2, 0>{bytes});
      if (bytes < 16) return visit(Steps<8, 2>{bytes});
      if (bytes < 32) return visit(Steps<16, 2>{bytes});
      if (bytes <= 64) return visit(Steps<32, 2>{bytes});
      return visit(Steps<64, 0>{bytes});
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
        return visit(FillRow<Row>{row, {plan.pattern, plan.pattern, plan.pattern, plan.pattern}});
      });
    default:
      if (plan.dtype == at::kFloat) return add(float{});
      if (plan.dtype == at::kDouble) return add(double{});
      if (plan.dtype == at::kBFloat16) return add(at::BFloat16{});
      // Unsigned sums wrap, with the same bits as ATen's signed ones.
      if (plan.element_bytes == 8) return add(uint64_t{});
      if (plan.element_bytes == 4) return add(uint32_t{});
      return plan.element_bytes == 2 ? add(uint16_t{}) : add(uint8_t{});
  }
}

}  // namespace atguard::cpu
