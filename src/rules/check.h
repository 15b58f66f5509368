// One demand that a rule makes of one tensor.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/SmallVector.h>

#include <optional>

#include "cuda/operand.h"

namespace atguard {

/// What the values stand for, which decides how an error words them.
enum class Meaning : uint8_t {
  // These raise IndexError.
  Dimension,
  Element,
  Row,
  Class,
  Plane,
  Offset,
  Size,
  Pivot,
  Mapped,
  // These raise ValueError.
  Probability,
  Weight,
  WeightSum,
  Amount,
  Magnitude,
  Total,
  Selected,
  GroupSize,
  Step,
  Unpaired,
  Rank,
  Length,
  Count,
  Remainder,
  Assertion,
};

enum class Order : uint8_t { Any, Rising, RisingFromZero };

/// The type of error that stock ATen raises on the CPU, by its name in Python.
enum class StockType : uint8_t { Runtime, Index, Value, Type, NotImplemented };

struct Limit {
  Meaning meaning;
  /// The extent that the values are held against.
  int64_t size = 0;
  kernels::Range range{};
  /// The dimension of the table that the values address, if they address one.
  int64_t dim = -1;
  /// Along the last dimension.
  Order order = Order::Any;
  /// ATen would wrap negative values, whether or not the options allow it.
  bool wraps = false;
  /// For a value outside the range. Runtime also where stock raises nothing.
  StockType stock = StockType::Runtime;
};

struct Check {
  Check(at::Tensor values, const Limit& limit) : values(std::move(values)), limit(limit) {}

  /// The argument, or a tensor derived from it.
  at::Tensor values;
  Limit limit;
  const char* argument = nullptr;
  /// The argument's position in the call, and the tensor's within a list.
  int position = -1;
  int item = -1;
  /// The tensor whose extent sets the limit.
  const at::Tensor* table = nullptr;
  const char* table_name = "";
  /// With every element of the argument set to this, the op is safe. Some calls have no such value.
  std::optional<int64_t> harmless;
  /// Or else with every element but the last of each row, which is set to this.
  std::optional<int64_t> harmless_last;
  /// The caller's own words for the failure.
  std::string_view note;
};

using Checks = c10::SmallVector<Check, 2>;

/// The bits of a number in a floating dtype, sign-extended, and the way back. For an integer dtype
/// the bits are the number.
int64_t bits_of(double number, at::ScalarType dtype);
long double number_of(int64_t bits, at::ScalarType dtype);

/// A view with each expanded dimension cut to length 1.
at::Tensor stored_values(const at::Tensor& tensor);

/// Describes a check to the scan. `keep` holds a copy if the strides are too tangled to describe.
kernels::Operand make_operand(const Check& check, at::Tensor& keep);

}  // namespace atguard
