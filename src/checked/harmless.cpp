#include "src/checked/harmless.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/empty_strided.h>

#include "src/checked/trust.h"
#include "src/rules/rule.h"

namespace atguard {
namespace {

/// Queues `to = from`, or `to = pattern`, or nothing, as the verdict decides.
void gate_copy(device::Prepass& prepass, const Tensor& to, const Tensor& from, Action if_good,
               Action if_bad, const Pattern& pattern = {}) {
  if (to.numel() == 0) return;
  if (Plan plan; plan_copy(to, from, plan)) {
    plan.pattern = pattern;
    prepass.gate(plan, if_good, if_bad);
    return;
  }
  for (int64_t i = 0; i < to.size(0); ++i)
    gate_copy(prepass, to[i], from[i], if_good, if_bad, pattern);
}

/// Has gaps if the argument has, since some of ATen's kernels refuse those.
Tensor empty_stand_in(const Tensor& argument) {
  Tensor dense = at::empty_like(argument);
  if (argument.is_non_overlapping_and_dense()) return dense;
  at::DimVector strides(dense.strides());
  for (int64_t& stride : strides) stride *= 2;
  return at::empty_strided(dense.sizes(), strides, dense.options());
}

/// The steps that depend on the verdict, whether it is on the device or known to be bad.
class Repairs {
 public:
  explicit Repairs(device::Prepass* prepass) : prepass_(prepass) {}

  Tensor harmless_copy(const Tensor& argument, const Check& check) const {
    const Tensor stored = stored_values(argument);
    const Tensor copy = empty_stand_in(stored);
    copy_or_fill(copy, stored, Action::Read, *check.harmless);
    if (check.harmless_last) {
      const Tensor last = copy.dim() == 0 ? copy : copy.select(-1, -1);
      copy_or_fill(last, last, Action::None, *check.harmless_last);
    }
    const Tensor harmless = stored.is_same(argument) ? copy : copy.expand(argument.sizes());
    if (argument.is_same(check.values)) Trust::add(harmless, check.limit);
    return harmless;
  }

  void restore(const Tensor& place, const Tensor& backup) const {
    if (prepass_ == nullptr) {
      place.copy_(backup);
    } else {
      gate_copy(*prepass_, place, backup, Action::None, Action::Read);
    }
  }

  void zero(const Tensor& result) const {
    const Tensor values = stored_values(result.is_sparse() ? result._values() : result);
    if (prepass_ == nullptr) {
      values.zero_();
    } else if (values.device() == prepass_->device()) {
      zero_if_bad(values, *prepass_);
    }
  }

 private:
  void copy_or_fill(const Tensor& to, const Tensor& from, Action if_good, int64_t if_bad) const {
    if (prepass_ == nullptr) {
      to.fill_(if_bad);
    } else {
      gate_copy(*prepass_, to, from, if_good, Action::FillDense,
                pattern_of(if_bad, to.scalar_type()));
    }
  }

  device::Prepass* prepass_;
};

/// The part of a written argument that the op can reach while every checked index is 0.
Tensor exposed_part(const Call& call, std::span<const Check> checks, int position) {
  Tensor part = *call.args[position].tensor;
  for (const Check& check : checks) {
    if (!call.op.in_place() || check.limit.meaning > Meaning::Row) continue;
    for (int64_t dim = 0; dim < part.dim(); ++dim) {
      if (dim == check.limit.dim || check.limit.meaning == Meaning::Element) {
        part = part.narrow(dim, 0, 1);
      }
    }
  }
  return stored_values(part);
}

void replace_checked_arguments(const Call& call, std::span<const Check> checks,
                               const Repairs& repairs, torch::jit::Stack& stack) {
  const Check* previous = nullptr;
  for (const Check& check : checks) {
    c10::IValue& argument = stack[check.position];
    const bool seen = previous != nullptr && previous->position == check.position;
    previous = &check;
    if (call.args[check.position].list != nullptr) {
      // A boxed list is the caller's own.
      const IndexList list =
          seen ? argument.toOptionalTensorList() : call.args[check.position].list->copy();
      list.set(check.item, repairs.harmless_copy(check.values, check));
      argument = list;
    } else if (!seen) {
      argument = repairs.harmless_copy(argument.toTensor(), check);
    }
  }
}

/// A sparse gradient, for one, holds the dense gradient that it was made from.
bool shares_memory_with_argument(const Call& call, const Tensor& result) {
  const Tensor values = result.is_sparse() ? result._values() : result;
  return std::ranges::any_of(call.args, [&](const Arg& arg) {
    return arg.tensor != nullptr && arg.tensor->is_alias_of(values);
  });
}

struct Backup {
  int position;
  at::DimVector sizes;
  Tensor part;
  Tensor copy;
};

}  // namespace

bool has_harmless_form(std::span<const Check> checks) {
  return std::ranges::all_of(checks, [](const Check& check) { return check.harmless.has_value(); });
}

void zero_if_bad(const Tensor& tensor, device::Prepass& prepass) {
  gate_copy(prepass, tensor, tensor, Action::None, Action::FillDense);
}

void run_harmless(Call& call, std::span<const Check> checks, device::Prepass* prepass) {
  const Repairs repairs{prepass};
  torch::jit::Stack stack = call.box();
  c10::SmallVector<Backup, 1> backups;
  {
    // Some ops are hooked above autograd, which must see none of this.
    const at::AutoDispatchBelowADInplaceOrView untracked;
    replace_checked_arguments(call, checks, repairs, stack);
    for (const int position : call.op.written) {
      const Tensor part = exposed_part(call, checks, position);
      backups.push_back(
          {position, at::DimVector(call.args[position].tensor->sizes()), part, part.clone()});
    }
  }
  if (const int generator = call.position("generator"); generator >= 0 && prepass == nullptr) {
    const auto first = std::ranges::find_if(call.args, [](const Arg& arg) { return arg.tensor; });
    const c10::Device device = first->tensor->device();
    stack[generator] = device.is_cpu() ? at::detail::createCPUGenerator()
                                       : at::detail::getCUDAHooks().getNewGenerator(device.index());
  }

  const auto undo_writes = [&] {
    const at::AutoDispatchBelowADInplaceOrView untracked;
    for (const Backup& backup : backups) {
      // An `out` that had to be resized held nothing to lose.
      const Tensor& written = *call.args[backup.position].tensor;
      if (written.sizes() == at::IntArrayRef{backup.sizes}) {
        repairs.restore(backup.part, backup.copy);
      } else {
        repairs.zero(written);
      }
    }
  };
  try {
    call.op.handle.redispatchBoxed(call.next, &stack);
  } catch (...) {
    undo_writes();
    throw;
  }
  undo_writes();

  const at::AutoDispatchBelowADInplaceOrView untracked;
  // A sparse constructor's result must go on sharing the caller's values.
  const bool wraps_arguments = call.op.rule->deferral == Deferral::Throws;
  for (c10::IValue& result : stack) {
    Tensor& tensor = call.results.emplace_back(std::move(result).toTensor());
    if (!backups.empty() || !tensor.defined()) continue;
    if (wraps_arguments && tensor.layout() != at::kStrided) continue;
    if (shares_memory_with_argument(call, tensor)) tensor = tensor.clone();
    repairs.zero(tensor);
  }
}

}  // namespace atguard
