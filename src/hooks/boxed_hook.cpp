#include "src/hooks/boxed_hook.h"

#include <list>

#include "src/checked/run.h"
#include "src/checked/wrapped.h"
#include "src/diagnosis/devices.h"
#include "src/guard/settings.h"
#include "src/support/tensors_in.h"

namespace atguard {
namespace {

using torch::jit::Stack;

class BoxedCall final : public Call {
 public:
  /// `arguments` are copies of those on top of the stack.
  BoxedCall(const Op& op, c10::DispatchKeySet next, Stack& stack,
            c10::ArrayRef<c10::IValue> arguments, std::span<Arg> views)
      : Call(op, next, views), stack_(stack), arguments_(arguments) {
    for (size_t i = 0; i < views.size(); ++i) {
      const c10::IValue& value = arguments[i];
      if (value.isTensor()) {
        if (value.toTensor().defined()) views[i].tensor = &value.toTensor();
      } else if (value.isOptionalTensorList()) {
        views[i].list = &list_.emplace(value.toOptionalTensorList());
      } else if (op.handle.schema().arguments()[i].type()->kind() == c10::NumberType::Kind) {
        views[i].scalar = &scalars_.emplace_back(value.toScalar());
      } else if (value.isInt() || value.isBool()) {
        views[i].number = value.toScalar().toLong();
      } else if (!value.isNone()) {
        views[i].other = &value;
      }
    }
  }

  void run_stock() override {
    op.handle.redispatchBoxed(next, &stack_);
    returned_ = true;
  }

  Stack box() const override { return arguments_.vec(); }

  /// Puts the results in the arguments' place, unless ATen's kernel has.
  void finish() {
    if (returned_) return;
    torch::jit::drop(stack_, arguments_.size());
    std::ranges::move(results, std::back_inserter(stack_));
  }

 private:
  Stack& stack_;
  c10::ArrayRef<c10::IValue> arguments_;
  bool returned_ = false;
  std::optional<IndexList> list_;
  std::list<at::Scalar> scalars_;
};

bool on_several_devices(c10::ArrayRef<c10::IValue> arguments) {
  std::optional<c10::Device> first;
  bool several = false;
  for (const c10::IValue& argument : arguments) {
    for_each_tensor(argument, [&](const Tensor& tensor, int /*item*/) {
      if (!first) first = tensor.device();
      several |= tensor.device() != *first;
    });
  }
  return several;
}

class BoxedHook final : public c10::OperatorKernel {
 public:
  BoxedHook(const Op& op, Entry entry) : op_(op), entry_(entry) {}

  void operator()(const c10::OperatorHandle& handle, c10::DispatchKeySet keys, Stack* stack) const {
    const c10::DispatchKeySet next = keys_after(op_, entry_, keys);
    const size_t count = op_.keys.size();
    if (!checks_on() ||
        (op_.rule == nullptr && !on_several_devices(torch::jit::last(*stack, count)))) {
      return handle.redispatchBoxed(next, stack);
    }

    // A kernel consumes its arguments, and an error needs them afterwards.
    const c10::SmallVector<c10::IValue, 12> arguments(torch::jit::last(*stack, count));
    c10::SmallVector<Arg, 12> views(count);
    BoxedCall call{op_, next, *stack, arguments, views};
    try {
      op_.rule == nullptr ? call.run_stock() : run_checked(call);
    } catch (const c10::Error& error) {
      explain_if_devices_differ(error, op_.name, handle.schema(), arguments);
      throw;
    }
    call.finish();
  }

 private:
  const Op& op_;
  Entry entry_;
};

class WrapperHook final : public c10::OperatorKernel {
 public:
  WrapperHook(const Op& op, c10::DispatchKey key)
      : op_(op), wrapper_(op.handle.getComputedKernelForDispatchKey(key)) {}

  void operator()(const c10::OperatorHandle& handle, c10::DispatchKeySet keys, Stack* stack) const {
    if (checks_on()) {
      std::vector<Arg> views(op_.keys.size());
      check_through_wrappers(
          BoxedCall{op_, keys, *stack, torch::jit::last(*stack, views.size()), views});
    }
    wrapper_.callBoxed(handle, keys, stack);
  }

 private:
  const Op& op_;
  c10::SafeKernelFunction wrapper_;
};

}  // namespace

torch::CppFunction wrapper_hook(const Op& op, c10::DispatchKey key) {
  return torch::CppFunction::makeFromBoxedFunctor(std::make_unique<WrapperHook>(op, key));
}

torch::CppFunction boxed_hook(const Op& op, Entry entry) {
  return torch::CppFunction::makeFromBoxedFunctor(std::make_unique<BoxedHook>(op, entry));
}

}  // namespace atguard
