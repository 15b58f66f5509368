// What a Guard and the device types cost code that has no index to check, and whole steps.
#include <ATen/ATen.h>
#include <atguard/call.h>

#include "bench/steps.h"
#include "bench/suites.h"
#include "tests/support/runtime_calls.h"

namespace atguard::bench {
namespace {

template <class D>
void add_small_ops(c10::Device device) {
  const auto add = [&](const char* name, auto op) {
    add_race("op", name, device, 1, [=] {
      const at::Tensor x = at::ones({8}, device);
      Race race = under_guards([=] { op(x); });
      race.contenders.push_back({"typed", [op, typed = TensorOn<D>{x}] { call(op, typed); }});
      return race;
    });
  };
  add("add", [](const at::Tensor& x) { return x + x; });
  add("atan2", [](const at::Tensor& x) { return at::atan2(x, x); });
  add("cat", [](const at::Tensor& x) { return at::cat({x, x, x}); });
  add("layer_norm", [](const at::Tensor& x) { return at::layer_norm(x, {8}, x, x); });
}

Race step_race(const std::function<void()>& step, c10::Device device) {
  Race race{{{"raw", step},
             guarded(Mode::Immediate, step),
             guarded(Mode::Deferred, [=] { step(), check(); })},
            {{"fine", 1}}};
  if (device.is_cpu()) return race;
  for (const Contender& contender : race.contenders) {
    const std::shared_ptr<void> scope = contender.enter ? contender.enter() : nullptr;
    contender.run();
    const test::RuntimeCalls calls = test::runtime_calls_in(step);
    race.facts[contender.name + "_launches"] = static_cast<double>(calls.launches);
    race.facts[contender.name + "_waits"] = static_cast<double>(calls.waits);
  }
  return race;
}

}  // namespace

void add_overheads(c10::Device device) {
  const auto add_step = [&](const char* name, auto make) {
    add_race("step", name, device, 1, [=] { return step_race(make(device), device); });
  };
  add_step("perceptron", perceptron_step);
  add_step("transformer", transformer_step);
  add_step("graph network", graph_network_step);
  if (device.is_cuda()) {
    add_step("large transformer", large_transformer_step);
    add_step("large graph network", large_graph_network_step);
  }
  device.is_cpu() ? add_small_ops<Cpu>(device) : add_small_ops<Cuda>(device);
}

}  // namespace atguard::bench
