#include "src/rehearsal/ops/host.h"

#include <ATen/record_function.h>

#include <set>

#include "src/rehearsal/ops/twins.h"
#include "src/support/tensors_in.h"

namespace atguard::rehearsal {
namespace {

using torch::jit::Stack;

void run_as_given(const c10::OperatorHandle& op, Stack& stack) {
  op.redispatchBoxed(c10::DispatchKeySet{c10::DispatchKey::CPU}, &stack);
}

bool is_narrow(at::ScalarType dtype) { return dtype == at::kHalf || dtype == at::kBFloat16; }

struct Floats {
  /// The dtype of the first tensor of 16-bit floats.
  std::optional<at::ScalarType> narrow;
  /// Whether a tensor has any other dtype.
  bool mixed = false;
};

Floats floats_in(const Stack& stack) {
  Floats floats;
  for (const c10::IValue& value : stack) {
    for_each_tensor(value, [&](const at::Tensor& tensor, int /*item*/) {
      if (!floats.narrow && is_narrow(tensor.scalar_type())) floats.narrow = tensor.scalar_type();
      floats.mixed |= floats.narrow != tensor.scalar_type();
    });
  }
  return floats;
}

/// Without special instructions these take a hundred times as long as in float.
bool is_slow_when_narrow(const c10::OperatorHandle& op) {
  static const auto* const kNames = new std::set<std::string>{
      "aten::mm",          "aten::addmm",        "aten::bmm",
      "aten::baddbmm",     "aten::addbmm",       "aten::_addmm_activation",
      "aten::convolution", "aten::_convolution", "aten::convolution_backward"};
  return kNames->contains(op.schema().name());
}

/// CUDA's linear algebra has no 16-bit kernels either.
bool only_the_cpu_lacks_dtype(const c10::OperatorHandle& op, const c10::Error& error) {
  const auto says = [&](const char* words) { return error.msg().find(words) != std::string::npos; };
  return (says("not implemented for 'Half'") || says("not implemented for 'BFloat16'")) &&
         op.schema().name().find("linalg") == std::string::npos;
}

void run_in_float(const c10::OperatorHandle& op, Stack& stack, at::ScalarType result_dtype) {
  struct Widened {
    at::Tensor narrow;
    at::Tensor wide;
    bool written;
  };
  std::vector<Widened> widened;
  for (size_t i = 0; i < stack.size(); ++i) {
    stack[i] = map_tensors(stack[i], [&](const at::Tensor& tensor) {
      if (!is_narrow(tensor.scalar_type())) return tensor;
      widened.push_back({tensor, tensor.to(at::kFloat), is_written(op.schema().arguments()[i])});
      return widened.back().wide;
    });
  }
  run_as_given(op, stack);
  for (const auto& [narrow, wide, written] : widened) {
    if (written) narrow.resize_(wide.sizes()).copy_(wide);
  }
  for (size_t i = 0; i < stack.size(); ++i) {
    stack[i] = map_tensors(stack[i], [&](const at::Tensor& result) {
      for (const Widened& argument : widened) {
        if (argument.written && argument.wide.is_same(result)) return argument.narrow;
      }
      const bool fresh = op.schema().returns()[i].alias_info() == nullptr;
      return fresh && result.scalar_type() == at::kFloat ? result.to(result_dtype) : result;
    });
  }
}

/// Only CUDA's softmax takes half and gives float, and only its backward goes the other way.
/// @returns whether the call was one of these.
bool ran_as_mixed_softmax(const c10::OperatorHandle& op, Stack& stack) {
  const std::string& name = op.schema().name();
  if ((name == "aten::_softmax" || name == "aten::_log_softmax") && stack[2].toBool() &&
      stack[0].toTensor().scalar_type() == at::kHalf) {
    stack[2] = false;
    run_in_float(op, stack, at::kFloat);
    return true;
  }
  if (name.ends_with("softmax_backward_data") && stack[3].toScalarType() == at::kHalf &&
      stack[0].toTensor().scalar_type() == at::kFloat) {
    stack[3] = at::kFloat;
    run_in_float(op, stack, at::kHalf);
    return true;
  }
  return false;
}

}  // namespace

bool is_written(const c10::Argument& argument) {
  return (argument.alias_info() != nullptr && argument.alias_info()->isWrite()) ||
         argument.name() == "running_mean" || argument.name() == "running_var";
}

void run_on_cpu(const c10::OperatorHandle& op, Stack& stack) {
  const c10::impl::ExcludeDispatchKeyGuard plain{
      c10::autograd_dispatch_keyset_with_ADInplaceOrView | c10::autocast_dispatch_keyset};
  const at::DisableRecordFunctionGuard unobserved;
  if (ran_as_mixed_softmax(op, stack)) return;
  const Floats floats = floats_in(stack);
  if (!floats.narrow) return run_as_given(op, stack);
  if (floats.mixed || !is_slow_when_narrow(op)) {
    const Stack arguments = stack;
    try {
      return run_as_given(op, stack);
    } catch (const c10::Error& error) {
      if (!only_the_cpu_lacks_dtype(op, error)) throw;
    }
    stack = arguments;
  }
  run_in_float(op, stack, *floats.narrow);
}

}  // namespace atguard::rehearsal
