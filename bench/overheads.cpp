// What a Guard and the device types cost code that has no index to check, and whole steps.
#include <ATen/ATen.h>
#include <atguard/call.h>

#include "bench/steps.h"
#include "bench/suites.h"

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

}  // namespace

void add_overheads(c10::Device device) {
  device.is_cpu() ? add_small_ops<Cpu>(device) : add_small_ops<Cuda>(device);
  for (const auto& [name, make] : {std::pair{"perceptron", &perceptron_step},
                                   {"transformer", &transformer_step},
                                   {"graph network", &graph_network_step}}) {
    add_race("step", name, device, 1, [device, make = make] {
      const std::function<void()> step = make(device);
      return Race{{{"raw", step},
                   guarded(Mode::Immediate, step),
                   guarded(Mode::Deferred, [=] { step(), check(); })},
                  {{"fine", 1}}};
    });
  }
}

}  // namespace atguard::bench
