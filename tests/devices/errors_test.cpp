// Device mix-ups from real reports.
#include <torch/script.h>
#include <torch/torch.h>

#include "examples/models/unet.h"
#include "tests/support/fixture.h"

namespace atguard::test {
namespace {

namespace nn = torch::nn;

ATGUARD_SUITE(Devices, gpus());

std::vector<std::string> names_of(const std::vector<Placement>& placements) {
  std::vector<std::string> names;
  for (const Placement& placement : placements) {
    if (placement.odd) names.push_back(placement.name);
  }
  return names;
}

struct Scaled : nn::Module {
  Tensor beta = register_parameter("beta", at::ones({}));
  Tensor cached = at::ones({1, 64, 1, 1}) * beta;
};

TEST_P(Devices, ATensorCachedBeforeTheMoveLeavesACpuGradient) {
  Scaled model;
  model.to(device);
  torch::optim::Adam optimizer{model.parameters()};
  Guard guard;
  guard.watch(model);
  model.cached.to(device).sum().backward();
  EXPECT_THAT(names_of(audit(model, optimizer).strays), ElementsAre("beta.grad"));
  const auto error = caught<DeviceError>([&] { optimizer.step(); });
  EXPECT_THAT(error.msg(), HasSubstr("the gradient of beta is on cpu"));
  EXPECT_THAT(error.hint(), HasSubstr("before the move"));
}

TEST_P(Devices, TheResultOfToIsDropped) {
  UNet model;
  model->to(device);
  Guard guard{{.trace_origins = true}};
  guard.watch(model);
  const Tensor images = at::randn({1, 1, 4, 4, 4});
  const int line = (images.to(device), __LINE__);
  const auto error = caught<DeviceError>([&] { model(images); });
  EXPECT_THAT(error.msg(), HasSubstr("input is on cpu, but conv1.weight is on cuda:0"));
  EXPECT_THAT(error.hint(), HasSubstr(c10::str("errors_test.cpp:", line)));
  EXPECT_THAT(error.site(), HasSubstr("unet.h:"));
  EXPECT_THAT(error.tensors()[0].shape, ElementsAre(1, 1, 4, 4, 4));

  model(images.to(device));
  EXPECT_THAT(caught<DeviceError>([&] { model(images); }).hint(), Not(HasSubstr("dropped")));
}

TEST_P(Devices, ALayerWasNeverRegistered) {
  nn::Linear model{2, 2};
  nn::Linear forgotten{2, 2};
  model->to(device);
  Guard guard;
  guard.watch(model);
  EXPECT_THAT(caught<DeviceError>([&] { forgotten(model(at::ones({1, 2}, device))); }).hint(),
              HasSubstr("no registered parameter"));
}

TEST_P(Devices, ZerosMadeWithNoDevice) {
  const Guard guard{{.trace_origins = true}};
  const auto [state, line] = std::pair{at::zeros({2, 3}), __LINE__};
  const auto error =
      caught<DeviceError>([state = state, this] { at::cat({at::ones({2, 3}, device), state}); });
  EXPECT_EQ(error.op(), "cat");
  EXPECT_THAT(names_of(error.tensors()), ElementsAre("tensors[1]"));
  EXPECT_THAT(error.msg(),
              testing::ContainsRegex(c10::str("made by zeros at .*errors_test.cpp:", line)));
}

TEST_P(Devices, OperandsOnTwoGpus) {
  if (torch::cuda::device_count() < 2) GTEST_SKIP() << "one GPU";
  const Guard guard;
  const Tensor second = at::eye(2, c10::Device{"cuda:1"});
  EXPECT_THAT(caught<DeviceError>([&] { at::eye(2, device).mm(second); }).msg(),
              HasSubstr("mat2 is on cuda:1, but self is on cuda:0"));
  EXPECT_THAT(
      caught<DeviceError>([&] { atguard::from_blob(second.data_ptr(), {4}, device); }).msg(),
      HasSubstr("data is on cuda:1, but options say cuda:0"));
  EXPECT_EQ(atguard::from_blob(second.data_ptr(), {4}, at::kCUDA).device(), second.device());
}

TEST_P(Devices, AMixUpInBackward) {
  const Guard guard;
  const Tensor x = at::ones({2}, device).requires_grad_();
  const Tensor factor = at::ones({2}, device);
  const Tensor loss = (x * factor).sum();
  factor.set_data(factor.cpu());
  EXPECT_THAT(caught<DeviceError>([&] { loss.backward(); }).site(), HasSubstr("MulBackward"));
}

TEST_P(Devices, OtherFailuresPassThrough) {
  const Guard guard;
  const auto failure = [&] { at::ones({2}, device).copy_(at::ones({3})); };
  EXPECT_THAT(caught<c10::Error>(failure).msg(), Not(HasSubstr("atguard")));
}

TEST_P(Devices, FromBlobLooksAtThePointer) {
  std::vector<float> host(4, 1);
  const Tensor on_gpu = at::ones({4}, device);
  EXPECT_THAT(caught<DeviceError>([&] { atguard::from_blob(host.data(), {4}, at::kCUDA); }).hint(),
              HasSubstr("does not copy"));
  EXPECT_THAT(caught<DeviceError>([&] { atguard::from_blob(on_gpu.data_ptr(), {4}); }).msg(),
              HasSubstr("data is on cuda:0, but options say cpu"));
  EXPECT_TRUE(same(atguard::from_blob(on_gpu.data_ptr(), {4}, at::kCUDA),
                   atguard::from_blob(host.data(), {4})));
}

TEST_P(Devices, CheckSameDeviceNamesExpressions) {
  const Tensor input = at::ones({2}, device);
  const auto helper = [](int, int) { return at::ones({}); };
  const std::optional<Tensor> none;
  ATGUARD_CHECK_SAME_DEVICE(input, none, std::vector{input, input});
  EXPECT_THAT(caught<DeviceError>([&] { ATGUARD_CHECK_SAME_DEVICE(input, helper(1, 2)); }).msg(),
              HasSubstr("helper(1, 2) is on cpu, but input is on cuda:0"));
  const nn::Linear layer{1, 1};
  const std::vector list{input, input.cpu()};
  EXPECT_THAT(
      names_of(caught<DeviceError>([&] { ATGUARD_CHECK_SAME_DEVICE(list, layer); }).tensors()),
      ElementsAre("list[1]", "layer.weight", "layer.bias"));
}

TEST_P(Devices, AuditFindsOptimizerStateLeftBehind) {
  nn::Linear model{nn::LinearOptions{2, 2}.bias(false)};
  torch::optim::Adam optimizer{model->parameters()};
  model(at::ones({2})).sum().backward();
  optimizer.step();
  EXPECT_TRUE(audit(model, optimizer).ok());
  optimizer.zero_grad();
  model->to(device);
  EXPECT_TRUE(audit(model).ok());
  EXPECT_THAT(names_of(audit(model, optimizer).strays),
              ElementsAre("weight.exp_avg", "weight.exp_avg_sq"));
}

TEST_P(Devices, AuditFindsWhatTracingBakedIn) {
  torch::jit::Module module{"Traced"};
  module.register_parameter("weight", at::ones({2}), false);
  module.define(
      "def forward(self, x):\n  return x * self.weight + torch.zeros([2], "
      "device=torch.device('cpu'))\n");
  const auto graph = module.get_method("forward").graph();
  {
    const torch::jit::WithInsertPoint end{graph->return_node()};
    graph->block()->replaceOutput(
        0, graph->insert(at::aten::sub, {graph->outputs()[0], at::ones({2})}));
  }
  EXPECT_TRUE(audit(module).ok());
  module.to(device);
  const std::string report = c10::str(audit(module));
  EXPECT_THAT(report, testing::ContainsRegex("for zeros +cpu .*device literal"));
  EXPECT_THAT(report, testing::ContainsRegex("for sub +cpu .*constant"));
}

ATGUARD_SUITE(AnyBuild, all_devices());

TEST_P(AnyBuild, MemoryStatsAndStatus) {
  synchronize(at::kCUDA);
  const int64_t before = memory_stats(device).allocated;
  const Tensor block = at::empty({1024}, device);
  EXPECT_EQ(memory_stats(device).allocated - before, device.is_cuda() ? 4096 : 0);
  EXPECT_EQ(memory_stats(at::kCUDA).peak_allocated > 0 && device.is_cuda(), device.is_cuda());
  const CudaStatus status = cuda_status();
  EXPECT_EQ(static_cast<bool>(status), torch::cuda::is_available());
  EXPECT_EQ(status.remedy.empty(), best_device().is_cuda());
}

}  // namespace
}  // namespace atguard::test
