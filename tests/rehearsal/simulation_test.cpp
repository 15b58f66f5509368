// Programs that know nothing of atguard, on the simulated GPUs.
#include <c10/core/DeviceGuard.h>
#include <torch/torch.h>

#include <sstream>

#include "examples/models/transformer.h"
#include "examples/models/unet.h"
#include "src/rehearsal/controls.h"
#include "tests/support/fixture.h"

namespace atguard::test {
namespace {

namespace nn = torch::nn;

/// Trains with Adam, and halfway saves and reloads the model and the optimizer.
template <class Make, class Loss>
Tensor losses_on(c10::Device device, const Make& make, const Loss& loss_of) {
  torch::manual_seed(3);
  auto model = make();
  model->to(device);
  torch::optim::Adam optimizer{model->parameters(), 0.01};
  std::vector<Tensor> losses;
  for (int step = 0; step < 8; ++step) {
    torch::manual_seed(4);
    optimizer.zero_grad();
    const Tensor loss = loss_of(model, device);
    loss.backward();
    optimizer.step();
    losses.push_back(loss.detach().cpu());
    if (step != 3) continue;
    std::stringstream weights;
    std::stringstream moments;
    torch::save(model, weights);
    torch::save(optimizer, moments);
    model->parameters()[0].data().zero_();
    torch::load(model, weights);
    torch::load(optimizer, moments);
    EXPECT_EQ(model->parameters()[0].device(), device);
  }
  return at::stack(losses);
}

template <class Make, class Loss>
void expect_cpu_losses(const Make& make, const Loss& loss_of) {
  const Tensor on_cpu = losses_on(at::kCPU, make, loss_of);
  const Tensor on_gpu = losses_on(c10::Device{"cuda:1"}, make, loss_of);
  EXPECT_TRUE(on_gpu.allclose(on_cpu, 1e-3)) << on_gpu << on_cpu;
  EXPECT_LT(on_gpu[-1].item<float>(), on_gpu[0].item<float>());
}

TEST(RehearsalTraining, UNet) {
  expect_cpu_losses([] { return UNet{}; },
                    [](UNet& model, c10::Device device) {
                      const Tensor images = at::randn({2, 1, 8, 8, 8}, device);
                      return at::cross_entropy_loss(model(images),
                                                    images.squeeze(1).gt(0).to(at::kLong));
                    });
}

TEST(RehearsalTraining, Transformer) {
  expect_cpu_losses([] { return Transformer{20, 8, 16}; },
                    [](Transformer& model, c10::Device device) {
                      const Tensor ids =
                          at::randint(20, {4, 8}, at::device(device).dtype(at::kLong));
                      return at::cross_entropy_loss(model(ids), ids.flatten());
                    });
}

TEST(RehearsalTraining, TransformerEncoderLayer) {
  expect_cpu_losses(
      [] {
        return nn::TransformerEncoderLayer{
            nn::TransformerEncoderLayerOptions{8, 2}.dim_feedforward(16)};
      },
      [](auto& model, c10::Device device) {
        return (at::rms_norm(model(at::randn({5, 2, 8}, device)), {8}) - 1).square().mean();
      });
}

TEST(RehearsalTraining, LstmAndGru) {
  const auto loss = [](auto& model, c10::Device device) {
    return (std::get<0>(model(at::randn({5, 2, 4}, device))) - 1).square().mean();
  };
  expect_cpu_losses([] { return nn::LSTM{nn::LSTMOptions{4, 8}.num_layers(2)}; }, loss);
  expect_cpu_losses([] { return nn::GRU{4, 8}; }, loss);
}

TEST(RehearsalDevice, HasTwoGpus) {
  EXPECT_TRUE(torch::cuda::is_available());
  EXPECT_EQ(torch::cuda::device_count(), 2);
  const c10::DeviceGuard second{c10::Device{"cuda:1"}};
  EXPECT_EQ(at::ones({1}, at::kCUDA).device().index(), 1);
  EXPECT_THROW(at::ones({1}, c10::Device{"cuda:2"}), c10::Error);
}

TEST(RehearsalDevice, GradientsCrossGpus) {
  const Tensor x = at::ones({2}, at::kCUDA).requires_grad_();
  (x.to(c10::Device{"cuda:1"}) * 3).cpu().sum().backward();
  EXPECT_EQ(x.grad().device(), x.device());
  EXPECT_EQ(x.grad().sum().item<float>(), 6);
}

TEST(RehearsalDevice, ViewsResizesAndPinning) {
  const Tensor x = at::arange(4, at::kCUDA);
  const Tensor view = x.view({2, 2});
  x.resize_({1000}).slice(0, 3).fill_(9);
  EXPECT_TRUE(same(view.flatten(), at::tensor({0L, 1L, 2L, 9L})));
  EXPECT_TRUE(at::ones({4}).pin_memory().slice(0, 1).is_pinned());
  EXPECT_FALSE(at::ones({4}).is_pinned());
}

TEST(RehearsalDevice, SaysWhatItCannotSimulate) {
  EXPECT_THAT(caught<c10::Error>([] { at::eye(2, at::kCUDA).to_sparse(); }).msg(),
              HasSubstr("cannot simulate"));
}

TEST(RehearsalDevice, HasTheSixteenBitKernelsThatOnlyCudaHas) {
  const Tensor x = at::rand({1, 2, 2, 2}).to(at::kHalf);
  const Tensor leaf = x.cuda().requires_grad_();
  EXPECT_TRUE(same(at::avg_pool3d(leaf, 2), at::avg_pool3d(x.to(at::kFloat), 2).to(at::kHalf)));
  const Tensor odds = leaf.softmax(1, at::kFloat);
  EXPECT_TRUE(same(odds, x.softmax(1, at::kFloat)));
  odds.square().sum().backward();
  EXPECT_TRUE(leaf.grad().ne(0).any().item<bool>());
  EXPECT_THROW(leaf.view({2, 4}).mm(odds.view({4, 2})), c10::Error);
}

TEST(RehearsalDevice, ALazyCloneIsSharedUntilItIsWritten) {
  const Tensor x = at::ones({2}, at::kCUDA);
  const Tensor clone = x._lazy_clone();
  EXPECT_EQ(clone.sum().item<float>(), 2);
  EXPECT_EQ(clone.const_data_ptr(), x.const_data_ptr());
  clone.add_(1);
  EXPECT_EQ(clone.sum().item<float>(), 4);
  EXPECT_EQ(x.sum().item<float>(), 2);
}

TEST(RehearsalDevice, ACopyToPinnedMemoryCanStayQueued) {
  const Tensor host = at::zeros({1}).pin_memory();
  rehearsal::hold_back(true);
  host.copy_(at::ones({1}, at::kCUDA), /*non_blocking=*/true);
  EXPECT_EQ(host.item<float>(), 0);
  synchronize(at::kCUDA);
  EXPECT_EQ(host.item<float>(), 1);
  rehearsal::hold_back(false);
}

TEST(RehearsalDevice, ACaptureRunsNothingAndABadReplayThrows) {
  const Tensor index = at::zeros({1}, at::device(at::kCUDA).dtype(at::kLong));
  const Tensor table = at::tensor({10.F, 20.F}).cuda();
  Tensor read;
  const std::function<void()> replay = capture([&] { read = table.take(index.add_(1)); });
  EXPECT_EQ(index.item<int64_t>(), 0);
  replay();
  EXPECT_EQ(read.item<float>(), 20);
  EXPECT_THAT(caught<c10::Error>(replay).msg(), HasSubstr("aten::take: out of range"));
}

// A sanitizer's own check would fault first.
[[gnu::no_sanitize_address]] void copy_on_host(float* to, const float* from) { *to = *from; }
constexpr int kLineOfCopy = __LINE__ - 1;

TEST(RehearsalDeathTest, AHostReadDiesWithTheGpuAndTheLine) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  auto* const to = at::ones({4}, at::kCUDA).data_ptr<float>();
  const float* const from = at::ones({4}, c10::Device{"cuda:1"}).data_ptr<float>();
  EXPECT_DEATH(copy_on_host(to, from),
               c10::str("memory of cuda:1.*simulation_test.cpp:", kLineOfCopy));
}

}  // namespace
}  // namespace atguard::test
