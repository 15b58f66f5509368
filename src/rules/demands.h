// The vocabulary in which rules are written.
#pragma once

#include <limits>

#include "src/rules/call.h"
#include "src/rules/check.h"

namespace atguard {

inline constexpr int64_t kUnbounded = std::numeric_limits<int64_t>::max();

/// Integers from `low` to `high`.
inline Limit between(Meaning meaning, int64_t low, int64_t high, int64_t size = 0) {
  return {.meaning = meaning, .size = size, .range = {low, high, 0, false}};
}

/// Integers in [0, size).
inline Limit below(Meaning meaning, int64_t size, int64_t dim = -1) {
  return {.meaning = meaning, .size = size, .range = {0, size - 1, 0, false}, .dim = dim};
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

/// Gathers the checks of one call. A malformed call needs none, since ATen refuses it on the host.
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

  const Call& call;
  Checks checks;

 private:
  Check* add(Name argument, const Tensor& values, const Limit& limit, Name table);

  bool allow_negative_;
};

}  // namespace atguard
