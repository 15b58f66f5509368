// Valid arguments for every guarded op, by name, from which any of its overloads can be called.
// The tests and the benchmark share them.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <map>

namespace atguard::test {

using Arguments = std::map<std::string, c10::IValue>;

struct OpCase {
  /// ATen's names, with a space on each side. In-place forms need no entry.
  std::string_view ops;
  /// On the CPU, with about `n` checked values. `n` is a multiple of 8.
  Arguments (*make)(int64_t n);
  /// The argument whose last element, set to `bad`, makes the call illegal.
  const char* argument;
  double bad;
  /// The op has a kernel for the CPU.
  bool runs = true;
};

/// One overload of a guarded op, with its case.
struct Overload {
  c10::OperatorHandle handle;
  const OpCase* sample;
  std::string row;
  std::string deferred;

  std::string name() const { return c10::toString(handle.operator_name()); }
  bool has_out() const { return handle.schema().arguments().back().is_out(); }
  bool is_sparse() const { return name().find("sparse") != std::string::npos; }

  /// Fresh copies on a device, in the overload's order. Each `out` is empty.
  torch::jit::Stack bind(const Arguments& arguments, c10::Device device) const;
  torch::jit::Stack call(const torch::jit::Stack& arguments) const;
};

/// @throws c10::Error if a guarded overload has no case.
std::vector<Overload> all_overloads();

Arguments spoiled(const OpCase& sample, int64_t n);

}  // namespace atguard::test
