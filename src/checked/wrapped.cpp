#include "src/checked/wrapped.h"

#include <ATen/FunctionalTensorWrapper.h>
#include <ATen/functorch/BatchedTensorImpl.h>

#include "src/checked/modes.h"
#include "src/checked/trust.h"
#include "src/guard/settings.h"
#include "src/rules/rule.h"

namespace atguard {
namespace {

using c10::DispatchKey;
namespace functional = at::functionalization::impl;

constexpr c10::DispatchKeySet kModes{DispatchKey::Python, DispatchKey::PythonTLSSnapshot,
                                     DispatchKey::PreDispatch, DispatchKey::PythonDispatcher};
constexpr c10::DispatchKeySet kTransforms{
    DispatchKey::FuncTorchDynamicLayerFrontMode, DispatchKey::FuncTorchDynamicLayerBackMode,
    DispatchKey::FuncTorchVmapMode, DispatchKey::VmapMode, DispatchKey::Functionalize};

/// The start of at::functorch::TensorWrapper, whose header needs one that LibTorch does not ship.
struct GradWrapper : c10::TensorImpl {
  Tensor value;
};

/// The tensor one layer further in, or null.
const Tensor* inside(const Tensor& tensor) {
  if (functional::isFunctionalTensor(tensor)) {
    return &functional::unsafeGetFunctionalWrapper(tensor)->value();
  }
  if (const auto* batched = at::functorch::maybeGetBatchedImpl(tensor)) return &batched->value();
  if (!tensor.key_set().has(DispatchKey::FuncTorchGradWrapper)) return nullptr;
  return &static_cast<const GradWrapper*>(tensor.unsafeGetTensorImpl())->value;
}

Tensor core_of(const Tensor& tensor) {
  const Tensor* inner = inside(tensor);
  return inner == nullptr ? tensor : core_of(*inner);
}

/// Under functionalize, a view lags behind writes to its base until an op reads it.
bool lags(const Tensor& tensor) {
  const Tensor* inner = inside(tensor);
  return inner != nullptr && ((functional::isFunctionalTensor(tensor) &&
                               !functional::unsafeGetFunctionalWrapper(tensor)->is_up_to_date()) ||
                              lags(*inner));
}

/// All the values that a tensor stands for, with the dimensions of each vmap in front.
Tensor unwrapped(const Tensor& tensor) {
  const Tensor* inner = inside(tensor);
  if (inner == nullptr) return tensor.resolve_neg();
  Tensor values = unwrapped(*inner);
  const auto* batched = at::functorch::maybeGetBatchedImpl(tensor);
  const int64_t outer = values.dim() - inner->dim();
  return batched == nullptr ? values : values.movedim(outer + batched->bdim(), outer);
}

bool is_symbolic(const c10::IValue& value) {
  if (value.isList()) return std::ranges::any_of(value.toListRef(), is_symbolic);
  if (!value.isTensor() || !value.toTensor().defined()) return value.isSymInt();
  const Tensor tensor = core_of(value.toTensor());
  return tensor.is_nested() || tensor.unsafeGetTensorImpl()->has_symbolic_sizes_strides();
}

/// The rules of composite ops read integers, and need no more than the sizes of other tensors.
bool holds_integers(const Arg& arg) {
  return arg.tensor != nullptr && at::isIntegralType(arg.tensor->scalar_type(), true);
}

/// A call of Op::without_work on one tensor.
class BareCheck final : public Call {
 public:
  BareCheck(const Op& op, const Arg& values)
      : Call(op, values.tensor->key_set() & kBackends, {&values, 1}) {}

  void run_stock() override {}
  torch::jit::Stack box() const override { return {*args.front().tensor}; }
};

}  // namespace

bool is_readable(const Tensor& tensor) {
  if (inside(tensor) != nullptr || !tensor.has_storage() || tensor.is_nested()) return false;
  const c10::Storage& storage = tensor.storage();
  return (storage.device_type() == c10::kCPU || storage.device_type() == c10::kCUDA) &&
         (storage.data() != nullptr || tensor.sym_numel().maybe_as_int() == 0);
}

void check_through_wrappers(const Call& call) {
  const auto hidden = [](const Arg& arg) {
    return holds_integers(arg) && !is_readable(core_of(*arg.tensor));
  };
  if (std::ranges::any_of(call.args, hidden) || std::ranges::any_of(call.box(), is_symbolic))
    return;
  for (const Arg& arg : call.args) {
    // A mode that traces must see the view catch up.
    if (holds_integers(arg) && lags(*arg.tensor)) arg.tensor->clone();
  }

  const c10::impl::ExcludeDispatchKeyGuard without_modes{kModes};
  Demands demands{call, current_options().allow_negative};
  call.op.rule->legal.demand(demands);

  const c10::impl::ExcludeDispatchKeyGuard without_transforms{kTransforms};
  for (const Check& wrapped : demands.checks) {
    const Tensor values = unwrapped(wrapped.values);
    if (values.numel() == 0) continue;
    Checks one{wrapped};
    one.front().values = values;
    one.front().position = 0;
    // The op goes on with the caller's values, and a sparse tensor would keep them.
    if (call.op.is_sparse()) one.front().harmless.reset();
    Arg argument;
    argument.tensor = &values;
    BareCheck bare{*call.op.without_work, argument};
    const Trust trust{bare};
    check_then_work(bare, one, nullptr);
  }
}

}  // namespace atguard
