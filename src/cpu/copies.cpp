// The kernels that copy or fill rows. They depend on a row's length, and not on its dtype.
#include <cstring>

#include "src/cpu/loops.h"

namespace atguard::cpu {
namespace {

/// Covers a row in steps of `kStep` bytes, the last of which may overlap the one before. Unlike a
/// call of memcpy, it never branches on the length. `kSteps` is 1, 2, or 0 for any number.
template <int64_t kStep, int kSteps>
struct Steps {
  static constexpr int64_t kWidth = kSteps == 1 ? kStep : 0;
  int64_t length;

  int64_t bytes() const { return kSteps == 1 ? kStep : length; }

  template <class Step>
  void cover(const Step& step) const {
    step(0, kStep);
    for (int64_t at = kStep; kSteps == 0 && at < length - kStep; at += kStep) step(at, kStep);
    if (kSteps != 1) step(length - kStep, kStep);
  }
};

struct OneStep {
  static constexpr int64_t kWidth = 0;
  int64_t length;

  int64_t bytes() const { return length; }

  template <class Step>
  void cover(const Step& step) const {
    step(0, length);
  }
};

template <class Row, Action kWhat>
struct CopyRow : Row {
  static constexpr Action kAction = kWhat;
  static constexpr bool kPacked = true;

  Doubt operator()(std::byte* table, std::byte* dense) const {
    std::byte* const to = kWhat == Action::Read ? dense : table;
    const std::byte* const from = kWhat == Action::Read ? table : dense;
    this->cover([=](int64_t at, int64_t width) { std::memcpy(to + at, from + at, width); });
    return 0;
  }
};

template <class Row>
struct FillRow : Row {
  static constexpr Action kAction = Action::FillTable;
  static constexpr bool kPacked = true;
  std::array<Pattern, 4> pattern;

  Doubt operator()(std::byte* table, std::byte* /*dense*/) const {
    this->cover([&](int64_t at, int64_t width) { std::memcpy(table + at, &pattern, width); });
    return 0;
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

}  // namespace

bool with_copy_kernel(const Plan& plan, UseKernel use) {
  if (plan.action == Action::FillTable) {
    return with_steps(plan.row_bytes, [&]<class Row>(Row row) {
      const Pattern& one = plan.pattern;
      return use(KernelOf{FillRow<Row>{row, {one, one, one, one}}});
    });
  }
  const auto copy = [&]<class Row>(Row row) {
    return plan.action == Action::Read ? use(KernelOf{CopyRow<Row, Action::Read>{row}})
                                       : use(KernelOf{CopyRow<Row, Action::Write>{row}});
  };
  constexpr int64_t kWorthMemcpy = 2048;
  return plan.row_bytes >= kWorthMemcpy ? copy(OneStep{plan.row_bytes})
                                        : with_steps(plan.row_bytes, copy);
}

}  // namespace atguard::cpu
