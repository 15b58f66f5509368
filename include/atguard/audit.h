// Finds what a move to another device left behind, before the first step fails on it.
#pragma once

#include <atguard/detail/export.h>
#include <atguard/detail/named_tensors.h>
#include <atguard/errors.h>

#include <iosfwd>

namespace torch::optim {
class Optimizer;
}
namespace torch::jit {
struct Module;
}

namespace atguard {

struct Audit {
  /// Where the model is: the GPU that holds most of its tensors, or else the CPU.
  c10::Device device = c10::kCPU;
  /// What is somewhere else. `name` says which, and `role` what kind of thing it is.
  std::vector<Placement> strays;

  bool ok() const { return strays.empty(); }
};

ATGUARD_API std::ostream& operator<<(std::ostream& out, const Audit& audit);

namespace detail {

ATGUARD_API Audit audit_tensors(const NamedTensors& model,
                                const torch::optim::Optimizer* optimizer);
ATGUARD_API void audit_script(const torch::jit::Module& module, Audit& audit);

template <class Model>
Audit audit_model(const Model& model, const torch::optim::Optimizer* optimizer) {
  if constexpr (requires { *model; }) {
    return audit_model(*model, optimizer);
  } else {
    Audit audit = audit_tensors(named_tensors(model), optimizer);
    if constexpr (requires { model.get_methods(); }) audit_script(model, audit);
    return audit;
  }
}

}  // namespace detail

/// Looks at parameters, buffers and gradients, and in a TorchScript module also at tensor
/// attributes, constants and device literals.
template <class Model>
[[nodiscard]] Audit audit(const Model& model) {
  return detail::audit_model(model, nullptr);
}

/// Also looks at the optimizer's parameters, and at the state of LibTorch's own optimizers.
template <class Model>
[[nodiscard]] Audit audit(const Model& model, const torch::optim::Optimizer& optimizer) {
  return detail::audit_model(model, &optimizer);
}

}  // namespace atguard
