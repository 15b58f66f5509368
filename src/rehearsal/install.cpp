#include "src/rehearsal/install.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/csrc/jit/codegen/fuser/interface.h>

#include <map>
#include <set>

#include "src/rehearsal/backend.h"
#include "src/rehearsal/hooks.h"
#include "src/rehearsal/kernel.h"
#include "src/rehearsal/memory.h"
#include "src/rehearsal/standins.h"
#include "src/rehearsal/streams.h"

namespace atguard::rehearsal {
namespace {

using c10::DispatchKey;

/// Replacing a kernel draws a warning.
struct Silence : c10::WarningHandler {
  void process(const c10::Warning& /*warning*/) override {}
};

torch::Library& library_for(DispatchKey key) {
  // Never destroyed: other threads may dispatch while the process exits.
  static auto* const libraries = new std::map<DispatchKey, torch::Library>;
  return libraries->try_emplace(key, torch::Library::IMPL, "aten", key, __FILE__, __LINE__)
      .first->second;
}

bool is_memory_op(const std::string& name) {
  static const std::set<std::string> kNames{
      "aten::empty", "aten::empty_strided", "aten::copy_",          "aten::_local_scalar_dense",
      "aten::view",  "aten::as_strided",    "aten::_reshape_alias", "aten::resize_"};
  return kNames.contains(name);
}

/// These are shared by all devices, yet branch into CUDA code of their own.
bool runs_whole_on_cpu(const c10::OperatorName& name) {
  static const std::set<std::string> kNames{"aten::copy_", "aten::convolution",
                                            "aten::_convolution", "aten::convolution_backward"};
  return kNames.contains(name.name) && name.overload_name.empty();
}

void simulate(const c10::OperatorHandle& op) {
  const std::string name = c10::toString(op.operator_name());
  const auto has = [&](DispatchKey key) { return op.hasKernelForDispatchKey(key); };
  const auto put = [&](DispatchKey key, torch::CppFunction kernel) {
    library_for(key).impl(name.c_str(), std::move(kernel));
  };
  // What sits at a sparse constructor's backend keys is atguard's own hook.
  if (name.starts_with("aten::sparse_") && has(DispatchKey::BackendSelect)) return;

  if (has(DispatchKey::CPU) || runs_whole_on_cpu(op.operator_name())) {
    put(DispatchKey::CUDA, kernel_on_twins(op));
  } else if (has(DispatchKey::CUDA) && has(DispatchKey::CompositeImplicitAutograd)) {
    put(DispatchKey::CUDA, shared_kernel());
    put(DispatchKey::AutogradCUDA, shared_kernel());
  } else if (has(DispatchKey::CUDA)) {
    put(DispatchKey::CUDA,
        has(DispatchKey::CompositeExplicitAutograd) ? shared_kernel() : no_kernel());
  }
  for (const auto& [cpu, cuda] : {std::pair{DispatchKey::SparseCPU, DispatchKey::SparseCUDA},
                                  {DispatchKey::SparseCsrCPU, DispatchKey::SparseCsrCUDA},
                                  {DispatchKey::QuantizedCPU, DispatchKey::QuantizedCUDA},
                                  {DispatchKey::NestedTensorCPU, DispatchKey::NestedTensorCUDA}}) {
    if (has(cpu) || has(cuda)) put(cuda, no_kernel());
  }
}

}  // namespace

void install(Kernels kernels) {
  install_hooks();
  install_streams();
  install_memory();
  install_backend();
  // TorchScript's GPU fuser would ask for NVRTC.
  torch::jit::overrideCanFuseOnGPU(false);

  Silence silence;
  const c10::WarningUtils::WarningHandlerGuard silenced{&silence};
  for (const c10::OperatorName& name : c10::Dispatcher::singleton().getAllOpNames()) {
    const auto op = c10::Dispatcher::singleton().findSchema(name);
    if (op && name.name.starts_with("aten::") &&
        (kernels == Kernels::All || is_memory_op(name.name))) {
      simulate(*op);
    }
  }
  if (kernels == Kernels::All) {
    install_standins(library_for(DispatchKey::CUDA), library_for(DispatchKey::AutogradCUDA));
  }
}

}  // namespace atguard::rehearsal
