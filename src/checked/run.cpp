#include "src/checked/run.h"

#include "src/checked/modes.h"
#include "src/checked/trust.h"
#include "src/device/backend.h"
#include "src/guard/settings.h"
#include "src/rules/rule.h"

namespace atguard {
namespace {

using c10::DispatchKey;
using c10::DispatchKeySet;

/// Tensors whose memory does not simply hold their values.
constexpr DispatchKeySet kOpaque{
    DispatchKey::Sparse,        DispatchKey::SparseCsr,        DispatchKey::NestedTensor,
    DispatchKey::Quantized,     DispatchKey::MkldnnCPU,        DispatchKey::Python,
    DispatchKey::Functionalize, DispatchKey::FuncTorchBatched, DispatchKey::FuncTorchGradWrapper,
    DispatchKey::Batched,       DispatchKey::ZeroTensor,       DispatchKey::Negative};
/// Tensors that can be checked, but that carry more than an own kernel would copy.
constexpr DispatchKeySet kDecorated = []<class Key>(Key conjugate) {
  // Later versions of LibTorch have no named tensors.
  if constexpr (requires { Key::Named; }) return DispatchKeySet{conjugate, Key::Named};
  return DispatchKeySet{conjugate};
}(DispatchKey::Conjugate);

/// The keys of all tensor arguments, or nothing if one is neither on the CPU nor on a CUDA device.
std::optional<DispatchKeySet> keys_of(const Call& call) {
  DispatchKeySet keys = c10::impl::tls_local_dispatch_key_set().included_;
  bool reachable = true;
  const auto note = [&](const Tensor& tensor) {
    keys = keys | tensor.key_set();
    reachable &= tensor.is_cpu() || tensor.is_cuda();
  };
  for (const Arg& arg : call.args) {
    if (arg.tensor != nullptr) note(*arg.tensor);
    if (arg.list == nullptr) continue;
    for (const at::OptionalTensorRef item : at::IOptTensorListRef{*arg.list}) {
      if (item.has_value()) note(*item);
    }
  }
  return reachable ? std::optional{keys} : std::nullopt;
}

}  // namespace

void run_checked(Call& call) {
  const std::optional<DispatchKeySet> keys = keys_of(call);
  const OwnKernel& kernel = call.op.rule->kernel;
  if (!keys || keys->has_any(kOpaque)) return call.run_stock();

  const Trust trust{call};
  Demands demands{call, current_options().allow_negative};
  call.op.rule->legal.demand(demands);
  Checks& checks = demands.checks;
  if (checks.empty()) return call.run_stock();

  Job job;
  const bool own = kernel.plan != nullptr && !keys->has_any(kDecorated) &&
                   (checks.front().values.is_cpu() || backend() != nullptr) &&
                   kernel.plan(call, checks, job);
  check_then_work(call, checks, own ? &job : nullptr);
}

}  // namespace atguard
