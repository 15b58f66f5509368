// libatguard_rehearsal_ops.so takes effect by being loaded.
#include "src/rehearsal/ops/install.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/record_function.h>
#include <torch/csrc/jit/codegen/fuser/interface.h>

#include <cstdio>
#include <map>
#include <set>

#include "src/rehearsal/machine/exclusive.h"
#include "src/rehearsal/ops/faults.h"
#include "src/rehearsal/ops/front.h"
#include "src/rehearsal/ops/kernel.h"
#include "src/rehearsal/ops/silence.h"
#include "src/rehearsal/ops/standins.h"
#include "src/support/stop.h"

namespace atguard::rehearsal {
namespace {

using c10::DispatchKey;

/// These are shared by all devices, yet branch into CUDA code of their own.
bool runs_whole_on_cpu(const c10::OperatorName& name) {
  static const std::set<std::string> kNames{"aten::copy_", "aten::convolution",
                                            "aten::_convolution", "aten::convolution_backward"};
  return kNames.contains(name.name) && name.overload_name.empty();
}

/// Its CUDA kernel needs the runtime, but launches nothing.
bool launches_nothing(const c10::FunctionSchema& schema) {
  return is_host_work(schema) || schema.name() == "aten::_local_scalar_dense" ||
         schema.name() == "aten::record_stream";
}

class AtenKernels {
 public:
  void install() {
    for (const c10::OperatorName& name : c10::Dispatcher::singleton().getAllOpNames()) {
      const auto op = c10::Dispatcher::singleton().findSchema(name);
      if (op && name.name.starts_with("aten::")) simulate(*op);
    }
    install_standins(library_for(DispatchKey::CUDA), library_for(DispatchKey::AutogradCUDA));
    if (has_runtime()) return;
    // Memory is freed only after all queued work, on any stream.
    library_for(DispatchKey::CUDA)
        .impl("record_stream", [](at::Tensor& /*tensor*/, c10::Stream /*stream*/) {});
  }

  void remove() { libraries_.clear(); }

 private:
  torch::Library& library_for(DispatchKey key) {
    return libraries_.try_emplace(key, torch::Library::IMPL, "aten", key, __FILE__, __LINE__)
        .first->second;
  }

  void simulate(const c10::OperatorHandle& op) {
    const std::string name = c10::toString(op.operator_name());
    const auto has = [&](DispatchKey key) { return op.hasKernelForDispatchKey(key); };
    const auto put = [&](DispatchKey key, torch::CppFunction kernel) {
      library_for(key).impl(name.c_str(), std::move(kernel));
    };
    // What sits at a sparse constructor's backend keys is atguard's own hook.
    if (name.starts_with("aten::sparse_") && has(DispatchKey::BackendSelect)) return;

    for (const auto& [cpu, cuda] :
         {std::pair{DispatchKey::SparseCPU, DispatchKey::SparseCUDA},
          {DispatchKey::SparseCsrCPU, DispatchKey::SparseCsrCUDA},
          {DispatchKey::QuantizedCPU, DispatchKey::QuantizedCUDA},
          {DispatchKey::NestedTensorCPU, DispatchKey::NestedTensorCUDA}}) {
      if (has(cpu) || has(cuda)) put(cuda, no_kernel());
    }
    if (has_runtime() && launches_nothing(op.schema())) return;

    if (name == "aten::native_dropout") {
      // It takes no generator. Its CPU kernel calls other ops, and so draws from the GPU's.
      put(DispatchKey::CUDA, shared_kernel());
    } else if (has(DispatchKey::CPU) || runs_whole_on_cpu(op.operator_name())) {
      put(DispatchKey::CUDA, kernel_on_twins(op));
    } else if (has(DispatchKey::CUDA) && has(DispatchKey::CompositeImplicitAutograd)) {
      put(DispatchKey::CUDA, shared_kernel());
      put(DispatchKey::AutogradCUDA, shared_kernel());
    } else if (has(DispatchKey::CUDA)) {
      put(DispatchKey::CUDA,
          has(DispatchKey::CompositeExplicitAutograd) ? shared_kernel() : no_kernel());
    }
  }

  std::map<DispatchKey, torch::Library> libraries_;
};

/// A library may load at any time, and the dispatcher tells no one of a new kernel. So another
/// library's op gets its twin as it is called: observers run before the kernel does.
class OtherKernels {
 public:
  static void install() {
    at::addGlobalCallback(
        at::RecordFunctionCallback{before_op}.scopes({at::RecordScope::FUNCTION}));
  }

 private:
  /// Collectives choose their backend by the device, and end after the call does.
  static bool wants_twin(std::string_view name) {
    return !name.starts_with("aten::") && name.find("c10d") == std::string_view::npos;
  }

  static std::unique_ptr<at::ObserverContext> before_op(const at::RecordFunction& call) {
    if (!wants_twin(call.name())) return nullptr;
    const std::optional<c10::OperatorName> name = call.operator_name();
    const auto op = name ? c10::Dispatcher::singleton().findSchema(*name) : std::nullopt;
    if (!op || !op->hasKernelForDispatchKey(DispatchKey::CPU)) return nullptr;

    // An op can be defined again with another schema.
    const Exclusive<std::map<std::string, std::pair<c10::FunctionSchema, torch::Library>>> twins;
    const std::string key = c10::toString(*name);
    if (const auto known = twins->find(key); known != twins->end()) {
      if (known->second.first == op->schema()) return nullptr;
      twins->erase(known);
    }
    const Silence silence;
    torch::Library library{torch::Library::IMPL, key.substr(0, key.find(':')), DispatchKey::CUDA,
                           __FILE__, __LINE__};
    library.impl(key.c_str(), kernel_on_twins(*op));
    twins->try_emplace(key, op->schema(), std::move(library));
    return nullptr;
  }
};

[[gnu::constructor]] void install() {
  if (!install_front()) {
    stop(
        "the rehearsal device was loaded after LibTorch had looked for CUDA, and cannot take "
        "effect. Link atguard::rehearsal, or name libatguard_rehearsal.so in LD_PRELOAD.");
  }
  // TorchScript's GPU fuser would ask for NVRTC.
  torch::jit::overrideCanFuseOnGPU(false);
  use_twins(true);
  OtherKernels::install();
  explain_host_reads();
  std::fputs("atguard: rehearsal: cuda:0 and cuda:1 are simulated on the CPU\n", stderr);
}

}  // namespace

void use_twins(bool on) {
  const Silence silence;
  const Exclusive<AtenKernels> kernels;
  kernels->remove();
  if (on) kernels->install();
}

}  // namespace atguard::rehearsal
