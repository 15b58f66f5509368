// The cost of the rehearsal device, and the host's waits in a step, which only it can count.
#include <benchmark/benchmark.h>

#include "bench/steps.h"
#include "bench/suites.h"
#include "src/rehearsal/controls.h"

namespace atguard::bench {
namespace {

double waits_in(const std::function<void()>& step, Mode mode) {
  const Guard guard{{.mode = mode}};
  const int64_t before = rehearsal::host_waits();
  step();
  return static_cast<double>(rehearsal::host_waits() - before);
}

}  // namespace
}  // namespace atguard::bench

int main(int argc, char** argv) {
  using namespace atguard::bench;
  benchmark::Initialize(&argc, argv);
  for (const auto& [name, make] : {std::pair{"U-Net", &unet_step},
                                   {"transformer", &transformer_step},
                                   {"graph network", &graph_network_step}}) {
    add_race("rehearsal", name, c10::kCPU, 1, [make = make] {
      const std::function<void()> step = make(c10::kCUDA);
      return Race{{{"raw", make(c10::kCPU)}, {"rehearsal", step}},
                  {{"waits_immediate", waits_in(step, atguard::Mode::Immediate)},
                   {"waits_deferred", waits_in(step, atguard::Mode::Deferred)}}};
    });
  }
  benchmark::RunSpecifiedBenchmarks();
}
