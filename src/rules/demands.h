// The vocabulary in which rules are written.
#pragma once

#include <limits>

#include "src/rules/call.h"
#include "src/rules/check.h"

namespace atguard {

inline constexpr int64_t kUnbounded = std::numeric_limits<int64_t>::max();
inline constexpr int64_t kAny = -1;

/// Integers from `low` to `high`.
inline Limit between(Meaning meaning, int64_t low, int64_t high, int64_t size = 0) {
  return {.meaning = meaning, .size = size, .range = {low, high, 0, false}};
}

inline Limit exactly(Meaning meaning, int64_t value) {
  return between(meaning, value, value, value);
}

inline Limit at_least(Meaning meaning, int64_t low) {
  return between(meaning, low, kUnbounded, low);
}

/// Integers in [0, size).
inline Limit below(Meaning meaning, int64_t size, int64_t dim = -1) {
  return {.meaning = meaning, .size = size, .range = {0, size - 1, 0, false}, .dim = dim};
}

/// The same limit, for a call in which stock ATen raises IndexError if `it_does`.
inline Limit with_index_error(Limit limit, bool it_does = true) {
  limit.stock = it_does ? StockType::Index : StockType::Runtime;
  return limit;
}

/// Integers in [0, size] that never decrease.
inline Limit offsets_into(int64_t size, Order order) {
  return {.meaning = Meaning::Offset, .size = size, .range = {0, size, 0, false}, .order = order};
}

/// Floating values from 0 to `top`.
struct Bounds {
  double top = std::numeric_limits<double>::infinity();
  bool without_zero = false;
  bool without_top = false;
};

/// ATen treats a 0-dim tensor as one of length 1.
inline int64_t extent(const Tensor& tensor, int64_t dim) {
  return tensor.dim() == 0 ? 1 : tensor.size(dim);
}

/// A dimension counted from the front, or nothing if ATen will refuse it.
inline std::optional<int64_t> wrapped_dim(const Tensor& tensor, int64_t dim) {
  const int64_t rank = std::max<int64_t>(tensor.dim(), 1);
  if (dim < -rank || dim >= rank) return std::nullopt;
  return dim < 0 ? dim + rank : dim;
}

inline bool is_index_type(const Tensor& tensor) {
  return tensor.scalar_type() == at::kLong || tensor.scalar_type() == at::kInt;
}

/// Gathers the checks of one call. A call that ATen refuses on the host needs none.
class Demands {
 public:
  Demands(const Call& call, bool allow_negative) : call(call), allow_negative_(allow_negative) {}

  /// [-size, size), or [0, size) if the options forbid negative indices.
  Limit wrapping(Meaning meaning, int64_t size, int64_t dim = -1) const {
    Limit limit = below(meaning, size, dim);
    limit.wraps = true;
    if (allow_negative_) limit.range.low = -size;
    return limit;
  }

  /// Holds an integer argument to a limit, which the extent of `table` sets.
  /// @returns null if there is nothing to look at. The pointer lasts until the next demand.
  Check* integers(Name argument, const Limit& limit, Name table = "self") {
    return derived(argument, call.tensor(argument), limit, table);
  }

  /// The same for `values` that stand for the argument.
  Check* derived(Name argument, const Tensor& values, const Limit& limit, Name table = "self");

  /// Holds floating `values`, which are or stand for the argument, within bounds.
  void floats(Name argument, const Tensor& values, Meaning meaning, Bounds bounds = {});

  /// Holds an argument to the sizes that `table` calls for, where ATen would trust them. kAny
  /// stands for every size. @returns whether it has them, or is absent.
  bool sizes(Name argument, at::IntArrayRef expected, Name table);
  /// The same for the number of its elements.
  bool numel(Name argument, int64_t expected, Name table);
  /// The same for any number that the host knows of it.
  bool count(Name argument, int64_t found, const Limit& limit, Name table);

  const Call& call;
  Checks checks;
  /// Some checked argument is neither int32 nor int64. Whether that is legal is for ATen to say.
  bool unusual_dtype = false;

 private:
  Check* add(Name argument, const Tensor& values, const Limit& limit, Name table);

  bool allow_negative_;
};

}  // namespace atguard
