// A model that was traced on the CPU, saved, and loaded onto the device.
#include <torch/csrc/jit/frontend/tracer.h>
#include <torch/script.h>

#include <sstream>

#include "tests/support/fixture.h"

namespace atguard::test {
namespace {

ATGUARD_SUITE(TorchScript, all_devices());

Tensor score(const Tensor& table, const Tensor& ids) {
  return atguard::embedding(table, ids).tanh().sum(1).softmax(-1);
}

torch::jit::Module traced_onto(c10::Device device, const Tensor& table) {
  torch::jit::Module module{"__torch__.Scorer"};
  module.register_parameter("table", table, /*is_buffer=*/false);
  const auto [state, outputs] = torch::jit::tracer::trace(
      {at::zeros({2, 3}, at::kLong)},
      [&](const torch::jit::Stack& inputs) {
        return torch::jit::Stack{score(table, inputs[0].toTensor())};
      },
      [](const Tensor& /*unnamed*/) { return ""; }, true, false, &module);
  module.type()->addMethod(module._ivalue()->compilation_unit()->create_function(
      "__torch__.Scorer.forward", state->graph));
  std::stringstream file;
  module.save(file);
  return torch::jit::load(file, device);
}

TEST_P(TorchScript, ATracedModelRunsRefusesAndRunsAgain) {
  const Tensor table = at::randn({10, 4});
  torch::jit::Module module = traced_onto(device, table);
  EXPECT_TRUE(audit(module).ok());
  Guard guard;
  guard.watch(module);
  const Tensor ids = longs({1, 9, 3, 0, 0, 7}).view({2, 3});
  // The interpreter optimises a graph on its third run.
  for (int run = 0; run < 4; ++run) {
    EXPECT_TRUE(module.forward({ids}).toTensor().cpu().allclose(score(table, ids.cpu())));
    EXPECT_THAT([&] { module.forward({ids + 1}); },
                testing::ThrowsMessage<std::exception>(
                    HasSubstr("embedding: indices[0, 1] is 10, but table has 10 rows")));
  }
}

}  // namespace
}  // namespace atguard::test
