#include "src/rehearsal/kernel.h"

#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include "src/rehearsal/mixes.h"
#include "src/rehearsal/streams.h"
#include "src/rehearsal/twins.h"
#include "src/support/tensors_in.h"

namespace atguard::rehearsal {
namespace {

using torch::jit::Stack;

constexpr c10::DispatchKeySet kCpu{c10::DispatchKey::CPU};

void run_on_cpu(const c10::OperatorHandle& op, Stack& stack) {
  const c10::impl::ExcludeDispatchKeyGuard plain{
      c10::autograd_dispatch_keyset_with_ADInplaceOrView | c10::autocast_dispatch_keyset};
  op.redispatchBoxed(kCpu, &stack);
}

/// Runs an op again for a graph, into the memory that its results had the first time.
void run_again(const c10::OperatorHandle& op, Stack stack, const Stack& results) {
  run_on_cpu(op, stack);
  const at::AutoDispatchBelowADInplaceOrView untracked;
  for (size_t i = 0; i < results.size(); ++i) {
    for_each_tensor(results[i], [&](const at::Tensor& first, int item) {
      const at::Tensor again = item < 0 ? stack[i].toTensor() : stack[i].toTensorList().get(item);
      if (!again.is_alias_of(first)) first.copy_(again);
    });
  }
}

/// Views and allocations, which queue nothing.
bool is_host_work(const c10::FunctionSchema& schema) {
  const c10::AliasInfo* alias =
      schema.returns().empty() ? nullptr : schema.returns()[0].alias_info();
  return (alias != nullptr && !alias->isWrite()) || schema.name().starts_with("aten::empty");
}

class TwinKernel final : public c10::OperatorKernel {
 public:
  explicit TwinKernel(const c10::OperatorHandle& op)
      : rule_(op.schema()),
        host_work_(is_host_work(op.schema())),
        copies_(op.schema().name() == "aten::copy_"),
        reads_back_(
            op.hasTag(at::Tag::data_dependent_output) ||
            (op.hasTag(at::Tag::dynamic_output_shape) && op.schema().name() != "aten::index")) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet /*keys*/, Stack* stack) const {
    const Stack arguments = torch::jit::pop(*stack, op.schema().arguments().size());
    const c10::DeviceIndex gpu = rule_.judge(arguments);
    const c10::Stream stream = current_stream(gpu);
    if (!host_work_) catch_up(stream, arguments);

    Twins twins{gpu};
    Stack values;
    values.reserve(arguments.size());
    for (const c10::IValue& argument : arguments) values.push_back(twins.to_host(argument));
    const bool captured = !host_work_ && is_capturing(stream);
    const Stack inputs = captured ? values : Stack{};
    run_on_cpu(op, values);
    if (captured) record(stream, [op, inputs, values] { run_again(op, inputs, values); });
    twins.write_back();
    for (const c10::IValue& result : values) stack->push_back(twins.to_device(result));
  }

 private:
  void catch_up(c10::Stream stream, const Stack& arguments) const {
    bool waits = reads_back_;
    if (copies_) {
      const at::Tensor& to = arguments[0].toTensor();
      const at::Tensor& from = arguments[1].toTensor();
      if (from.is_cuda()) run_queued_work(current_stream(from.device().index()));
      waits = (to.is_cpu() || from.is_cpu()) && !arguments[2].toBool();
    }
    waits ? wait_for(stream) : run_queued_work(stream);
  }

  MixRule rule_;
  bool host_work_;
  bool copies_;
  bool reads_back_;
};

void run_shared(const c10::OperatorHandle& op, Stack* stack) { op.redispatchBoxed(kCpu, stack); }

void refuse(const c10::OperatorHandle& op, Stack* /*stack*/) {
  TORCH_CHECK_NOT_IMPLEMENTED(false, "atguard: the rehearsal device cannot simulate ",
                              op.operator_name(),
                              " here: it has only dense tensors, and only ops that run on the CPU");
}

}  // namespace

torch::CppFunction kernel_on_twins(const c10::OperatorHandle& op) {
  return torch::CppFunction::makeFromBoxedFunctor(std::make_unique<TwinKernel>(op));
}

torch::CppFunction shared_kernel() {
  return torch::CppFunction::makeFromBoxedFunction<run_shared>();
}

torch::CppFunction no_kernel() { return torch::CppFunction::makeFromBoxedFunction<refuse>(); }

}  // namespace atguard::rehearsal
