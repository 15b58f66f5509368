#include "src/rehearsal/ops/kernel.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/DeviceGuard.h>

#include "src/rehearsal/machine/graphs.h"
#include "src/rehearsal/machine/memory.h"
#include "src/rehearsal/ops/call.h"
#include "src/rehearsal/ops/front.h"
#include "src/rehearsal/ops/gpus.h"
#include "src/rehearsal/ops/host.h"
#include "src/rehearsal/ops/mixes.h"
#include "src/support/tensors_in.h"

namespace atguard::rehearsal {
namespace {

using torch::jit::Stack;

void run_shared(const c10::OperatorHandle& op, Stack* stack) {
  op.redispatchBoxed(c10::DispatchKeySet{c10::DispatchKey::CPU}, stack);
}

void refuse(const c10::OperatorHandle& op, Stack* /*stack*/) {
  TORCH_CHECK_NOT_IMPLEMENTED(false, "atguard: the rehearsal device cannot simulate ",
                              op.operator_name(),
                              " here: it has only dense tensors, and only ops that run on the CPU");
}

class TwinKernel final : public c10::OperatorKernel {
 public:
  explicit TwinKernel(const c10::OperatorHandle& op)
      : rule_(op.schema()),
        host_work_(is_host_work(op.schema())),
        copies_(op.schema().name() == "aten::copy_"),
        indexes_(op.schema().name() == "aten::index"),
        reads_back_(op.hasTag(at::Tag::data_dependent_output) ||
                    (op.hasTag(at::Tag::dynamic_output_shape) && !indexes_)) {
    const std::vector<c10::Argument>& arguments = op.schema().arguments();
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (is_written(arguments[i])) written_.push_back(i);
      if (c10::GeneratorType::get()->isSubtypeOf(*arguments[i].type())) generator_ = i;
      if (arguments[i].name() == "output_size") output_size_ = i;
    }
  }

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet /*keys*/, Stack* stack) const {
    if (copies_ && has_runtime() && is_transfer(torch::jit::last(*stack, 3))) {
      return run_shared(op, stack);
    }
    const Stack arguments = torch::jit::pop(*stack, op.schema().arguments().size());
    const TwinCall call{op, arguments, current_stream(rule_.judge(arguments)), generator_};
    // This gives a lazy clone its own memory. One that is only read stays shared.
    for (const size_t position : written_) {
      for_each_tensor(arguments[position], [](const at::Tensor& tensor, int /*item*/) {
        tensor.storage().mutable_data();
      });
    }
    // A resize copies what queued work may still be writing.
    if (host_work_ && !written_.empty()) as_libtorch([&] { catch_up(simulated(call.stream)); });
    for (c10::IValue& result : host_work_ ? call.run() : launch(call)) {
      stack->push_back(std::move(result));
    }
  }

 private:
  static bool is_transfer(c10::ArrayRef<c10::IValue> copy) {
    return copy[0].toTensor().device() != copy[1].toTensor().device();
  }

  /// CUDA leaves a copy to or from pinned memory in the queue, if it is asked not to block.
  static bool is_asynchronous(const Stack& copy) {
    const at::Tensor& to = copy[0].toTensor();
    const at::Tensor& host = to.is_cpu() ? to : copy[1].toTensor();
    return copy[2].toBool() && host.is_cpu() && allocation_of(host.storage().data());
  }

  /// Whether CUDA's kernel makes the host wait: for a size or a value, or to move a CPU tensor.
  bool waits(const Stack& arguments) const {
    if (copies_) {
      return !arguments[2].toBool() &&
             (arguments[0].toTensor().is_cpu() || arguments[1].toTensor().is_cpu());
    }
    bool found = reads_back_ && (!output_size_ || arguments[*output_size_].isNone());
    for (const c10::IValue& argument : arguments) {
      for_each_tensor(argument, [&](const at::Tensor& tensor, int item) {
        const bool mask = tensor.scalar_type() == at::kBool || tensor.scalar_type() == at::kByte;
        found |= (indexes_ && item >= 0 && mask) || (tensor.is_cpu() && tensor.dim() != 0);
      });
    }
    return found;
  }

  Stack launch(const TwinCall& call) const {
    const c10::DeviceGuard on_device{call.stream.device()};
    check_last_error();
    if (copies_ && is_asynchronous(call.arguments)) return call.queue_in_place();
    if (waits(call.arguments)) call.stream.synchronize();
    const Stream stream = simulated(call.stream);
    const bool captured = as_libtorch([&] {
      const at::Tensor source = copies_ ? call.arguments[1].toTensor() : at::Tensor{};
      if (source.is_cuda()) catch_up(simulated(current_stream(source.device().index())));
      catch_up(stream);
      return capture_of(stream).has_value();
    });
    return captured ? call.capture() : call.run();
  }

  MixRule rule_;
  bool host_work_;
  bool copies_;
  bool indexes_;
  bool reads_back_;
  std::vector<size_t> written_;
  std::optional<size_t> generator_;
  /// An argument that spares the op reading a size back.
  std::optional<size_t> output_size_;
};

}  // namespace

bool is_host_work(const c10::FunctionSchema& schema) {
  const c10::AliasInfo* alias =
      schema.returns().empty() ? nullptr : schema.returns()[0].alias_info();
  const std::string& name = schema.name();
  return name.starts_with("aten::") &&
         ((alias != nullptr && !alias->isWrite()) || name.starts_with("aten::empty") ||
          name == "aten::set_" || name == "aten::resize_" || name == "aten::is_set_to");
}

torch::CppFunction kernel_on_twins(const c10::OperatorHandle& op) {
  return torch::CppFunction::makeFromBoxedFunctor(std::make_unique<TwinKernel>(op));
}

torch::CppFunction shared_kernel() {
  return torch::CppFunction::makeFromBoxedFunction<run_shared>();
}

torch::CppFunction no_kernel() { return torch::CppFunction::makeFromBoxedFunction<refuse>(); }

}  // namespace atguard::rehearsal
