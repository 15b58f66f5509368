#include "src/checked/run.h"

#include "src/checked/modes.h"
#include "src/checked/trust.h"
#include "src/checked/wrapped.h"
#include "src/device/backend.h"
#include "src/guard/settings.h"
#include "src/rules/rule.h"

namespace atguard {
namespace {

using c10::DispatchKey;
using c10::DispatchKeySet;

/// Tensors whose elements do not lie where their strides say.
constexpr DispatchKeySet kOpaque{DispatchKey::Sparse, DispatchKey::SparseCsr,
                                 DispatchKey::NestedTensor, DispatchKey::MkldnnCPU};
constexpr DispatchKeySet kQuantized{DispatchKey::Quantized};
/// Tensors that can be checked, but that carry more than an own kernel would copy.
constexpr DispatchKeySet kDecorated = []<class Key>(Key conjugate) {
  // Later versions of LibTorch have no named tensors.
  if constexpr (requires { Key::Named; }) return DispatchKeySet{conjugate, Key::Named};
  return DispatchKeySet{conjugate};
}(DispatchKey::Conjugate);

template <class Visit>
void for_each_argument(const Call& call, const Visit& visit) {
  for (const Arg& arg : call.args) {
    if (arg.tensor != nullptr) visit(*arg.tensor);
    if (arg.list == nullptr) continue;
    for (const at::OptionalTensorRef item : at::IOptTensorListRef{*arg.list}) {
      if (item.has_value()) visit(*item);
    }
  }
}

/// The keys of all tensor arguments, or nothing if one is neither on the CPU nor on a CUDA device.
std::optional<DispatchKeySet> keys_of(const Call& call) {
  DispatchKeySet keys = c10::impl::tls_local_dispatch_key_set().included_;
  bool reachable = true;
  for_each_argument(call, [&](const Tensor& tensor) {
    keys = keys | tensor.key_set();
    reachable &= tensor.is_cpu() || tensor.is_cuda();
  });
  return reachable ? std::optional{keys} : std::nullopt;
}

/// For a call that has wrappers, or has passed them. @returns whether it is still to be checked.
bool see_through_wrappers(const Call& call, DispatchKeySet keys) {
  if (!call.op.composite) {
    // ATen's kernel is next, and will read whatever memory there is.
    bool readable = true;
    for_each_argument(call, [&](const Tensor& tensor) { readable &= is_readable(tensor); });
    return readable;
  }
  // A torch.func transform has a hook of its own, further up.
  if (call.op.without_work != nullptr && !keys.has(DispatchKey::FuncTorchDynamicLayerFrontMode)) {
    check_through_wrappers(call);
  }
  return false;
}

}  // namespace

void run_checked(Call& call) {
  const std::optional<DispatchKeySet> keys = keys_of(call);
  const OwnKernel& kernel = call.op.rule->kernel;
  if (!keys || keys->has_any(kOpaque)) return call.run_stock();
  if (keys->has_any(kWrappers) && !see_through_wrappers(call, *keys)) return call.run_stock();

  const Trust trust{call};
  Demands demands{call, current_options().allow_negative};
  call.op.rule->legal.demand(demands);
  Checks& checks = demands.checks;
  if (checks.empty()) return call.run_stock();
  if (keys->has_any(kQuantized)) {
    // A quantized result has no zero to be filled with.
    for (Check& check : checks) check.harmless.reset();
  }

  Job job;
  const bool own =
      kernel.plan != nullptr && !demands.unusual_dtype &&
      !keys->has_any(kDecorated | kQuantized | kWrappers) &&
      !call.op.overrides.of_op_or_helpers(keys->has_backend(c10::BackendComponent::CUDABit)) &&
      (checks.front().values.is_cpu() || backend() != nullptr) && kernel.plan(call, checks, job);
  check_then_work(call, checks, own ? &job : nullptr);
}

}  // namespace atguard
