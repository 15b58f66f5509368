// One call of one ATen overload, as rules and kernels see it.
#pragma once

#include <ATen/core/List.h>
#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/util/SmallVector.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "src/rules/overrides.h"

namespace atguard {

using at::Tensor;
using IndexList = c10::List<std::optional<Tensor>>;
struct Rule;

/// The keys below the one at which most hooks sit.
inline constexpr c10::DispatchKeySet kBackends{c10::DispatchKeySet::FULL_AFTER,
                                               c10::DispatchKey::BackendSelect};

/// The name of an argument in ATen's schema, hashed while compiling.
struct Name {
  consteval Name(const char* name) : text(name), key(hash(name)) {}

  static constexpr uint64_t hash(std::string_view name) {
    uint64_t value = 0;
    for (const char letter : name) value = value * 131 + static_cast<uint8_t>(letter);
    return value;
  }

  const char* text;
  uint64_t key;
};

/// What is known about an overload before any call.
struct Op {
  Op(const c10::OperatorHandle& handle, const Rule* rule, std::string name);

  c10::OperatorHandle handle;
  /// Null for an op that only gets device errors.
  const Rule* rule;
  std::string name;
  /// Name::key of each argument.
  std::vector<uint64_t> keys;
  /// The positions of the arguments that it writes to.
  std::vector<int> written;
  Overrides overrides;
  /// It only calls other ops.
  bool composite = false;
  /// For a composite op whose parts would miss a bad value: an op of the same name and rule that
  /// takes one tensor and does nothing.
  const Op* without_work = nullptr;

  /// It makes a sparse tensor of its arguments.
  bool is_sparse() const { return handle.operator_name().name.find("sparse") != std::string::npos; }
  bool in_place() const { return !written.empty() && written.front() == 0; }
};

/// A borrowed view of one argument. At most one member is set.
struct Arg {
  const Tensor* tensor = nullptr;
  const IndexList* list = nullptr;
  const at::Scalar* scalar = nullptr;
  const c10::IValue* other = nullptr;
  std::optional<int64_t> number;
};

class Call {
 public:
  Call(const Op& op, c10::DispatchKeySet next, std::span<const Arg> args)
      : op(op), next(next), args(args) {}

  /// Runs ATen's kernel on the caller's arguments, and fills `results`.
  virtual void run_stock() = 0;
  /// A copy of the caller's arguments.
  virtual torch::jit::Stack box() const = 0;

  /// The position of an argument, or -1 if this overload has none of that name.
  int position(Name name) const {
    for (size_t i = 0; i < op.keys.size(); ++i) {
      if (op.keys[i] == name.key) return static_cast<int>(i);
    }
    return -1;
  }
  const Arg& arg(Name name) const {
    static constexpr Arg kAbsent;
    const int found = position(name);
    return found < 0 ? kAbsent : args[found];
  }
  /// Null if the argument is absent, None or undefined.
  const Tensor* find(Name name) const { return arg(name).tensor; }
  /// Undefined where `find` gives null.
  const Tensor& tensor(Name name) const {
    static const Tensor undefined;
    const Tensor* found = find(name);
    return found != nullptr ? *found : undefined;
  }
  int64_t number(Name name, int64_t otherwise = 0) const {
    return arg(name).number.value_or(otherwise);
  }

  const Op& op;
  /// The keys that lead on to ATen's kernel.
  const c10::DispatchKeySet next;
  const std::span<const Arg> args;
  c10::SmallVector<Tensor, 2> results;

 protected:
  ~Call() = default;
};

}  // namespace atguard
