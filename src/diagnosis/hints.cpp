// Likely causes. Each is offered only where the numbers bear it out.
#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "src/diagnosis/failure.h"

namespace atguard {
namespace {

using kernels::Finding;

std::string hint_for_classes(const Failure& failure) {
  const Finding& found = failure.finding;
  const Limit& limit = failure.subject.limit;
  const int64_t classes = limit.size;
  const bool one_value = found.bad_low == found.bad_high;
  // A label a little past the end is a class. One far past it is a marker, or garbage.
  const bool near = found.bad_low >= classes && found.bad_high <= 4 * classes + 16;
  const bool marker = found.value == -1 || found.value == -100 || (found.value == 255 && !near);
  if (one_value && marker && limit.range.exempts) {
    return fmt::format(
        "every bad target is {0}; if that means \"no label\", set ignore_index to {0}",
        found.value);
  }
  if (found.low >= 1 && found.high == classes) {
    return "the labels may be 1-based; classes count from 0";
  }
  if (!near) return "";
  return failure.op == "one_hot"
             ? fmt::format("num_classes may need to be {}", found.high + 1)
             : fmt::format("the last layer may need {} outputs", found.high + 1);
}

std::string hint_for_rows(const Failure& failure) {
  const Finding& found = failure.finding;
  const int64_t rows = failure.subject.limit.size;
  if (found.bad_low < rows || found.bad_high > 2 * rows + 16) return "";
  const int64_t length = failure.subject.stored.empty() ? 1 : failure.subject.stored.back();
  if (found.low == 0 && found.high == length - 1 && found.position == rows && found.value == rows &&
      found.previous == rows - 1) {
    return fmt::format("these look like the positions of a sequence of {}; the table covers {}",
                       length, rows);
  }
  if (found.bad_high == rows) {
    return "the index equals the row count; was a token added without resizing the table?";
  }
  return fmt::format("the vocabulary may be larger than the table, which would need {} rows",
                     found.high + 1);
}

std::string hint_for_index(const Failure& failure) {
  const Finding& found = failure.finding;
  const Limit& limit = failure.subject.limit;
  const bool wide = failure.subject.dtype == at::kLong;
  if (found.value ==
      (wide ? std::numeric_limits<int64_t>::min() : std::numeric_limits<int>::min())) {
    return "NaN and infinity become this value when they are cast to an integer";
  }
  if (found.value > 0 && found.value >> 32 != 0 && (found.value & 0xFFFFFFFF) < limit.size) {
    return fmt::format("a kernel that narrows indices to 32 bits would take it for {}",
                       found.value & 0xFFFFFFFF);
  }
  if (limit.meaning == Meaning::Class) return hint_for_classes(failure);
  if (found.bad_high < 0 && found.bad_low >= -limit.size && limit.meaning <= Meaning::Row) {
    return limit.wraps ? "ATen would count it from the end, but allow_negative is false"
                       : fmt::format("{} does not wrap negative indices; is {} padding?",
                                     failure.op, found.value);
  }
  if (limit.meaning == Meaning::Row) return hint_for_rows(failure);
  if (found.bad_low == limit.size && found.bad_high == limit.size && limit.order == Order::Any &&
      limit.size > 0) {
    return "every bad index is one past the end: a 1-based index, or a coordinate of exactly 1.0 "
           "times the size?";
  }
  return "";
}

}  // namespace

std::string hint_for(const Failure& failure, const detail::Facts& facts) {
  const Meaning meaning = failure.subject.limit.meaning;
  if (meaning < Meaning::Probability) return hint_for_index(failure);
  if (facts.numbers.nans > 0) {
    return meaning == Meaning::Weight ? "a softmax gives NaN when its input overflows" : "";
  }
  if (failure.op == "binary_cross_entropy" && facts.argument == "input" &&
      (facts.numbers.seen_low < -0.01 || facts.numbers.seen_high > 1.01)) {
    return "if these are logits, use binary_cross_entropy_with_logits";
  }
  return "";
}

}  // namespace atguard
