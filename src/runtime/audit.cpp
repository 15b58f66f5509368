#include <atguard/audit.h>
#include <torch/csrc/jit/api/module.h>
#include <torch/optim.h>

#include <unordered_map>

#include "src/diagnosis/devices.h"

namespace atguard {
namespace {

using detail::NamedTensors;
namespace optim = torch::optim;

void report_if_away(Audit& audit, std::string name, const char* kind, const at::Tensor& tensor) {
  if (tensor.defined() && tensor.device() != audit.device) {
    audit.strays.push_back(placement_of(std::move(name), kind, tensor, true));
  }
}

template <class Adam>
NamedTensors moments_of(const Adam& state) {
  return {{"exp_avg", state.exp_avg()},
          {"exp_avg_sq", state.exp_avg_sq()},
          {"max_exp_avg_sq", state.max_exp_avg_sq()}};
}

NamedTensors tensors_of(const optim::OptimizerParamState* state) {
  if (const auto* adam = dynamic_cast<const optim::AdamParamState*>(state))
    return moments_of(*adam);
  if (const auto* adamw = dynamic_cast<const optim::AdamWParamState*>(state))
    return moments_of(*adamw);
  if (const auto* sgd = dynamic_cast<const optim::SGDParamState*>(state)) {
    return {{"momentum_buffer", sgd->momentum_buffer()}};
  }
  if (const auto* adagrad = dynamic_cast<const optim::AdagradParamState*>(state)) {
    return {{"sum", adagrad->sum()}};
  }
  if (const auto* rms = dynamic_cast<const optim::RMSpropParamState*>(state)) {
    return {{"square_avg", rms->square_avg()},
            {"momentum_buffer", rms->momentum_buffer()},
            {"grad_avg", rms->grad_avg()}};
  }
  NamedTensors found;
  if (const auto* lbfgs = dynamic_cast<const optim::LBFGSParamState*>(state)) {
    found = {{"d", lbfgs->d()}, {"prev_flat_grad", lbfgs->prev_flat_grad()}};
    detail::collect(found, "old_dirs", lbfgs->old_dirs());
    detail::collect(found, "old_stps", lbfgs->old_stps());
  }
  return found;
}

void audit_optimizer(const NamedTensors& model, const optim::Optimizer& optimizer, Audit& audit) {
  std::unordered_map<const void*, std::string> names;
  for (const auto& [name, tensor] : model) names.try_emplace(tensor.unsafeGetTensorImpl(), name);
  size_t number = 0;
  for (const optim::OptimizerParamGroup& group : optimizer.param_groups()) {
    for (const at::Tensor& parameter : group.params()) {
      void* const key = parameter.unsafeGetTensorImpl();
      const auto [named, foreign] = names.try_emplace(key, c10::str("optimizer[", number++, ']'));
      if (foreign) report_if_away(audit, named->second, "parameter outside the model", parameter);
      const auto state = optimizer.state().find(key);
      if (state == optimizer.state().end()) continue;
      for (const auto& [field, tensor] : tensors_of(state->second.get())) {
        report_if_away(audit, named->second + "." + field, "optimizer state", tensor);
      }
    }
  }
}

void audit_block(const torch::jit::Block& block, const std::string& method, Audit& audit) {
  for (const torch::jit::Node* node : block.nodes()) {
    for (const torch::jit::Block* inner : node->blocks()) audit_block(*inner, method, audit);
    if (node->kind() != c10::prim::Constant || node->output()->uses().empty()) continue;
    const std::optional<c10::IValue> value = torch::jit::toIValue(node->output());
    const std::string name =
        c10::str(method, ", for ", node->output()->uses().front().user->kind().toUnqualString());
    // Tracing turns Python numbers into 0-dim CPU tensors, which ops accept anywhere.
    if (value && value->isTensor() && value->toTensor().defined() && value->toTensor().dim() > 0) {
      report_if_away(audit, name, "constant", value->toTensor());
    } else if (value && value->isDevice()) {
      const c10::Device device = value->toDevice();
      if (device == audit.device || (!device.has_index() && device.type() == audit.device.type()))
        continue;
      audit.strays.push_back({name, "device literal", device, {}, at::ScalarType::Undefined, true});
    }
  }
}

}  // namespace

Audit detail::audit_tensors(const NamedTensors& model, const optim::Optimizer* optimizer) {
  Audit audit{home_of(model), {}};
  for (const auto& [name, tensor] : model) {
    report_if_away(audit, name, tensor.requires_grad() ? "parameter" : "buffer", tensor);
    if (tensor.is_leaf()) report_if_away(audit, name + ".grad", "gradient", tensor.grad());
  }
  if (optimizer != nullptr) audit_optimizer(model, *optimizer, audit);
  return audit;
}

void detail::audit_script(const torch::jit::Module& module, Audit& audit) {
  for (const auto& [name, value] : module.named_attributes()) {
    const bool listed =
        std::ranges::find(audit.strays, name, &Placement::name) != audit.strays.end();
    if (value.isTensor() && !listed) report_if_away(audit, name, "attribute", value.toTensor());
  }
  for (const auto& [name, child] : module.named_modules()) {
    for (const torch::jit::Method& method : child.get_methods()) {
      audit_block(*method.graph()->block(), member_name(name, method.name()), audit);
    }
  }
}

std::ostream& operator<<(std::ostream& out, const Audit& audit) {
  if (audit.ok()) return out << "everything is on " << audit.device;
  return out << "the model is on " << audit.device
             << ", but these are not:" << tabulate(audit.strays);
}

}  // namespace atguard
