// The exceptions that atguard throws. Each is a c10::Error.
#pragma once

#include <atguard/detail/export.h>
#include <c10/core/Device.h>
#include <c10/core/ScalarType.h>
#include <c10/util/Exception.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace atguard {
namespace detail {

struct Facts {
  /// A long double holds every int64_t and every double exactly.
  struct Numbers {
    long double value = 0;
    long double legal_low = 0;
    long double legal_high = 0;
    long double seen_low = 0;
    long double seen_high = 0;
    int64_t count = 0;
    int64_t total = 0;
    int64_t nans = 0;
    int64_t later = 0;
    int64_t rank = -1;
  };

  std::string op;
  std::string argument;
  std::string hint;
  std::string site;
  std::vector<int64_t> position;
  Numbers numbers;
};

template <class Base, class Number>
class ATGUARD_API BadValue : public Base {
 public:
  BadValue(std::string message, Facts facts)
      : Base(std::move(message)), facts_(std::make_shared<const Facts>(std::move(facts))) {}

  /// The op under the name that its caller knows, such as "cross_entropy" or "index_put_".
  const std::string& op() const { return facts_->op; }
  /// The argument that holds the bad value, such as "target" or "indices[3]".
  const std::string& argument() const { return facts_->argument; }
  /// The coordinates of the first bad value in the argument's logical order.
  const std::vector<int64_t>& position() const { return facts_->position; }
  Number value() const { return static_cast<Number>(numbers().value); }
  /// How many of the argument's `total()` values are bad.
  int64_t count() const { return numbers().count; }
  int64_t total() const { return numbers().total; }
  /// The lowest and the highest legal value.
  std::pair<Number, Number> legal() const { return {numbers().legal_low, numbers().legal_high}; }
  /// The lowest and the highest value in the argument, apart from exempt ones and NaN.
  std::pair<Number, Number> seen() const { return {numbers().seen_low, numbers().seen_high}; }
  /// A likely cause, or nothing where the numbers suggest none.
  const std::string& hint() const { return facts_->hint; }
  /// The caller's function, with its file and line where they are known.
  const std::string& site() const { return facts_->site; }
  /// From check(): how many later calls were rejected as well.
  int64_t later_errors() const { return numbers().later; }
  /// From check(process_group): the rank whose call was rejected.
  std::optional<int64_t> rank() const {
    return numbers().rank < 0 ? std::nullopt : std::optional{numbers().rank};
  }

 protected:
  const Facts::Numbers& numbers() const { return facts_->numbers; }

 private:
  std::shared_ptr<const Facts> facts_;
};

}  // namespace detail

/// An index, label or offset outside its legal range.
class ATGUARD_API IndexError : public detail::BadValue<c10::IndexError, int64_t> {
 public:
  using BadValue::BadValue;
};

/// A bad probability, rate, length or size.
class ATGUARD_API ValueError : public detail::BadValue<c10::ValueError, double> {
 public:
  using BadValue::BadValue;

  /// How many of the `count()` bad values are NaN.
  int64_t nan_count() const { return numbers().nans; }
};

/// One tensor, or one TorchScript device literal, and where it is.
struct Placement {
  /// The argument or expression, such as "weight".
  std::string name;
  /// What it is in a watched model, such as "conv1.weight" or "the gradient of beta".
  std::string role;
  c10::Device device;
  std::vector<int64_t> shape;
  /// Undefined for a device literal.
  c10::ScalarType dtype;
  /// It is not where the others are.
  bool odd;
};

/// Tensors that must share a device do not.
class ATGUARD_API DeviceError : public c10::Error {
 public:
  struct Facts {
    std::string op;
    std::vector<Placement> tensors;
    std::string hint;
    std::string site;
  };

  DeviceError(std::string message, Facts facts)
      : c10::Error(std::move(message)), facts_(std::make_shared<const Facts>(std::move(facts))) {}

  const std::string& op() const { return facts_->op; }
  /// Every tensor argument, in order.
  const std::vector<Placement>& tensors() const { return facts_->tensors; }
  const std::string& hint() const { return facts_->hint; }
  const std::string& site() const { return facts_->site; }

 private:
  std::shared_ptr<const Facts> facts_;
};

}  // namespace atguard
