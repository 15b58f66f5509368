// A rejected call, as plain facts that hold no tensor.
#pragma once

#include <ATen/DimVector.h>
#include <atguard/errors.h>

#include "cuda/verdict.h"
#include "src/diagnosis/origin.h"
#include "src/diagnosis/watched.h"
#include "src/rules/check.h"

namespace atguard {

/// What an error needs to know of a check, after its tensors may have gone.
struct Subject {
  explicit Subject(const Check& check);

  Limit limit;
  const char* argument;
  int item;
  at::ScalarType dtype;
  at::DimVector sizes;
  /// The sizes with each expanded dimension as 1.
  at::DimVector stored;
  const char* table_name;
  std::optional<WeakTensor> table;
  std::string note;
};

struct Failure {
  /// Outlives the process's calls.
  std::string_view op;
  Subject subject;
  kernels::Finding finding;
  Origin origin;
};

/// An error that is ready to throw, print or send.
struct Diagnosis {
  enum class Type : uint8_t { Index, Value, Other };

  Type type;
  std::string message;
  detail::Facts facts;
  StockType stock = StockType::Runtime;

  /// The message's first line, less the name of its type.
  std::string_view headline() const;
  [[noreturn]] void raise() const;
};

Diagnosis diagnose(const Failure& failure);

/// A likely cause, if the numbers support one.
std::string hint_for(const Failure& failure, const detail::Facts& facts);

}  // namespace atguard
