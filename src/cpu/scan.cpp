#include "src/cpu/scan.h"

#include <limits>

#include "cuda/summary.h"
#include "src/cpu/isa.h"
#include "src/cpu/tasks.h"
#include "src/cpu/walker.h"

namespace atguard::cpu {
namespace {

using kernels::Operand;
using kernels::Range;

/// Works in T's own width, so that a vector holds as many values as it can.
template <class T>
bool in_range(const T* values, int64_t count, int64_t stride, const Range& range) {
  using Bits = std::make_unsigned_t<T>;
  constexpr int64_t kMin = std::numeric_limits<T>::min();
  constexpr int64_t kMax = std::numeric_limits<T>::max();
  if (std::max(range.low, kMin) > std::min(range.high, kMax)) return false;
  const auto low = static_cast<Bits>(std::max(range.low, kMin));
  const auto span = static_cast<Bits>(static_cast<Bits>(std::min(range.high, kMax)) - low);

  // AVX2 has no maximum of 64-bit values, but there the top bit is free to tell a negative one.
  constexpr bool kBySign = sizeof(T) == 8;
  Bits worst = 0;
  const auto look = [&](const auto& distance) {
    const auto add = [&](T value) {
      const Bits above = distance(value);
      worst = kBySign ? worst | above | (span - above) : std::max(worst, above);
    };
    if (stride != 1) {
      for (int64_t i = 0; i < count; ++i) add(values[i * stride]);
      return;
    }
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i) add(values[i]);
  };
  const auto above_low = [=](T value) { return static_cast<Bits>(static_cast<Bits>(value) - low); };
  if (const auto exempt = static_cast<T>(range.exempt); range.exempts && exempt == range.exempt) {
    look([=](T value) {
      return static_cast<Bits>(above_low(value) & -static_cast<Bits>(value != exempt));
    });
  } else {
    look(above_low);
  }
  return worst <= (kBySign ? static_cast<Bits>(kMax) : span);
}

/// Without a branch, so that it vectorizes.
template <class T>
bool never_falls(const T* values, int64_t count) {
  return vectorized([&] {
    T falls = 0;
    for (int64_t i = 1; i < count; ++i) falls |= static_cast<T>(values[i] < values[i - 1]);
    return falls == 0;
  });
}

/// A quick look, which may be false for a good operand but is never true for a bad one.
template <class T>
bool surely_good(const Operand& operand) {
  const auto* values = static_cast<const T*>(operand.data);
  if (operand.run != 0) {
    if (operand.run != operand.count || operand.strides[0] != 1) return false;
    return never_falls(values, operand.count) && !operand.refuses(0, values[0]) &&
           !operand.range.refuses(values[operand.count - 1]);
  }
  const int outer = operand.rank - 1;
  const int64_t length = operand.dense ? operand.count : operand.sizes[outer];
  const int64_t tasks = std::min(length, task_count(operand.count * operand.width, kTaskBytes));
  return all_parts(length, tasks, [&](int64_t begin, int64_t end) {
    const int64_t share = end - begin;
    if (operand.dense) {
      return vectorized([&] { return in_range(values + begin, share, 1, operand.range); });
    }
    Operand part = operand;
    part.sizes[outer] = share;
    Walker walker{part.rank, part.sizes, part.strides};
    const T* first = values + begin * part.strides[outer];
    return vectorized([&] {
      bool good = true;
      walker.take(operand.count / length * share, [&](int64_t, int64_t count, int64_t offset) {
        good &= in_range(first + offset, count, walker.stride(), part.range);
      });
      return good;
    });
  });
}

bool surely_good(const Operand& operand) {
  switch (operand.width) {
    case 8:
      return surely_good<int64_t>(operand);
    case 4:
      return surely_good<int32_t>(operand);
    case 2:
      return surely_good<int16_t>(operand);
    default:
      return surely_good<uint8_t>(operand);
  }
}

}  // namespace

bool indices_are_good(const Plan& plan) {
  return vectorized([&] {
    return std::all_of(
        plan.indices.begin(), plan.indices.begin() + plan.index_count,
        [&](const Plan::Index& index) {
          const auto good = [&]<class T>(const T* values) {
            return in_range(values, plan.sizes[0], index.strides[0] / int64_t{sizeof(T)},
                            {index.low, index.extent - 1, 0, false});
          };
          return index.width == 8 ? good(reinterpret_cast<const int64_t*>(index.data))
                                  : good(reinterpret_cast<const int32_t*>(index.data));
        });
  });
}

std::optional<kernels::Finding> scan(const Check& check) {
  at::Tensor keep;
  const Operand operand = make_operand(check, keep);
  if (surely_good(operand)) return std::nullopt;

  kernels::Verdict verdict{};
  verdict.failed = 1;
  kernels::Report report{};
  kernels::Summary::run({&verdict, &report, 1, {operand}}, {.id = 0, .count = 1});
  if (report.finding.count == 0) return std::nullopt;
  return report.finding;
}

}  // namespace atguard::cpu
