#include "src/rehearsal/ops/call.h"

#include <ATen/Context.h>
#include <ATen/ops/empty.h>

#include <cstring>

#include "src/rehearsal/ops/front.h"
#include "src/rehearsal/ops/gpus.h"
#include "src/rehearsal/ops/host.h"
#include "src/rehearsal/ops/twins.h"
#include "src/support/tensors_in.h"

namespace atguard::rehearsal {
namespace {

using torch::jit::Stack;

at::Generator generator_of(const TwinCall& call) {
  const c10::IValue& given = call.arguments[*call.generator];
  if (given.isGenerator() && given.toGenerator().defined()) return given.toGenerator();
  return at::globalContext().defaultGenerator(call.stream.device());
}

Stack results_on_device(Twins& twins, Stack results) {
  twins.write_back();
  for (c10::IValue& result : results) result = twins.to_device(result);
  return results;
}

/// A captured op must not touch its tensors, whose values may not even have been computed. The
/// sizes of its results do not depend on them, so any values that the CPU kernel takes will do.
Stack allocate_results(const TwinCall& call, const std::optional<at::Generator>& host) {
  if (call.op.schema().name() == "aten::repeat_interleave") {
    return {at::empty({call.arguments[1].toInt()}, call.arguments[0].toTensor().options())};
  }
  for (const Contents contents : {Contents::Zeros, Contents::Ones, Contents::Copied}) {
    Twins twins{call.stream.device_index(), contents};
    Stack values = twins.to_host(call.arguments);
    if (host) values[*call.generator] = *host;
    try {
      run_on_cpu(call.op, values);
    } catch (const std::exception&) {
      if (contents == Contents::Copied) throw;
      continue;
    }
    return results_on_device(twins, std::move(values));
  }
  return {};
}

/// An op in a graph. As in CUDA's, its tensors are addresses that keep nothing alive.
struct CapturedOp {
  c10::OperatorHandle op;
  Stack arguments;
  Stack results;
  std::optional<size_t> generator;
  std::function<void(const Draw&)> with_draws;

  void operator()() const {
    // Any thread may come to run it, in any of LibTorch's modes.
    const c10::impl::ForceDispatchKeyGuard plain{c10::default_included_set,
                                                 c10::default_excluded_set};
    Stack values = arguments;
    try {
      if (generator) {
        with_draws([&](const at::Generator& host) {
          values[*generator] = host;
          run_on_cpu(op, values);
        });
      } else {
        run_on_cpu(op, values);
      }
      for (size_t i = 0; i < results.size(); ++i) deliver(values[i], results[i]);
    } catch (const c10::Error& error) {
      throw CudaFailure{Code::Assert, op.schema().name() + ": " + error.msg()};
    } catch (const std::exception& error) {
      throw CudaFailure{Code::Assert, op.schema().name() + ": " + error.what()};
    }
  }

  static void deliver(const c10::IValue& computed, const c10::IValue& places) {
    for_each_tensor(places, [&](const at::Tensor& place, int item) {
      const at::Tensor value = item < 0 ? computed.toTensor() : computed.toTensorList().get(item);
      const c10::Storage& from = value.storage();
      if (from.data() == place.storage().data()) return;
      TORCH_CHECK(value.sizes() == place.sizes() && from.nbytes() == place.storage().nbytes(),
                  "a result has another size than it had during the capture");
      if (from.nbytes() != 0)
        std::memcpy(place.storage().mutable_data(), from.data(), from.nbytes());
    });
  }
};

void queue_captured(const TwinCall& call, const Stack& arguments, const Stack& results,
                    std::function<void(const Draw&)> with_draws) {
  Twins twins{call.stream.device_index()};
  CapturedOp captured{call.op, twins.to_host(arguments), twins.to_host(results), call.generator,
                      std::move(with_draws)};
  if (call.generator) captured.arguments[*call.generator] = {};
  as_libtorch([&] { enqueue(simulated(call.stream), std::move(captured)); });
}

}  // namespace

Stack TwinCall::run() const {
  Twins twins{stream.device_index()};
  Stack values = twins.to_host(arguments);
  if (generator) {
    draw_from(generator_of(*this), [&](const at::Generator& host) {
      values[*generator] = host;
      run_on_cpu(op, values);
    });
  } else {
    run_on_cpu(op, values);
  }
  return results_on_device(twins, std::move(values));
}

Stack TwinCall::capture() const {
  Stack results;
  std::function<void(const Draw&)> with_draws;
  if (generator) {
    with_draws = reserve_draws(generator_of(*this), [&](const at::Generator& host) {
      results = allocate_results(*this, host);
    });
  } else {
    results = allocate_results(*this, std::nullopt);
  }
  // A kernel takes a CPU scalar by value.
  Stack frozen;
  for (const c10::IValue& argument : arguments) {
    frozen.push_back(map_tensors(argument, [](const at::Tensor& tensor) {
      if (tensor.is_cuda() || tensor.unsafeGetTensorImpl()->is_wrapped_number()) return tensor;
      return tensor.detach().clone();
    }));
  }
  queue_captured(*this, frozen, results, std::move(with_draws));
  return results;
}

Stack TwinCall::queue_in_place() const {
  queue_captured(*this, arguments, {}, nullptr);
  return {arguments[0]};
}

}  // namespace atguard::rehearsal
