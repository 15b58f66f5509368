#include <ATen/autocast_mode.h>
#include <torch/jit.h>
#include <torch/script.h>
#include <torch/torch.h>

#include <thread>

#include "tests/support/fixture.h"

namespace atguard::test {
namespace {

ATGUARD_SUITE(Guarded, all_devices());

/// Stock ATen answers this call on every device, so it tells whether checks are on.
bool checks_are_on(c10::Device device) {
  try {
    at::take_along_dim(at::ones({4}, device), at::full({1}, 9, at::device(device).dtype(at::kLong)),
                       0);
    return false;
  } catch (const IndexError&) {
    return true;
  }
}

TEST_P(Guarded, GuardsNestAndOverlapAcrossThreads) {
  EXPECT_FALSE(checks_are_on(device));
  auto first = std::make_unique<Guard>();
  std::unique_ptr<Guard> second;
  std::thread{[&] {
    EXPECT_TRUE(checks_are_on(device));
    second = std::make_unique<Guard>();
  }}.join();
  first.reset();
  EXPECT_TRUE(checks_are_on(device));
  second.reset();
  EXPECT_FALSE(checks_are_on(device));
}

TEST_P(Guarded, TheInnermostOptionsHold) {
  const Tensor x = floats({1, 2});
  const Guard outer;
  {
    const Guard strict{{.allow_negative = false}};
    EXPECT_THROW(x.take(longs({-1})), IndexError);
    std::thread{[&] {
      const Guard own;
      EXPECT_EQ(x.take(longs({-1})).item<float>(), 2);
    }}.join();
  }
  EXPECT_EQ(x.take(longs({-1})).item<float>(), 2);
}

TEST_P(Guarded, BackwardIsChecked) {
  const Guard guard;
  const Tensor table = at::ones({4, 2}, device).requires_grad_();
  const Tensor ids = longs({0, 1});
  const Tensor loss = at::embedding(table, ids).sum();
  ids.data()[1] = 40;
  const auto error = caught<IndexError>([&] { loss.backward(); });
  EXPECT_EQ(error.op(), "embedding_backward");
  EXPECT_THAT(error.site(), HasSubstr("EmbeddingBackward"));
}

TEST_P(Guarded, AutocastStillApplies) {
  const Tensor logits = at::randn({2, 3}, device).to(at::kBFloat16);
  at::autocast::set_autocast_enabled(device.type(), true);
  const Tensor stock = at::nll_loss(logits, longs({0, 2}));
  const Tensor checked = atguard::nll_loss(logits, longs({0, 2}));
  EXPECT_THROW(atguard::cross_entropy(logits, longs({0, 3})), IndexError);
  at::autocast::set_autocast_enabled(device.type(), false);
  EXPECT_EQ(checked.scalar_type(), at::kFloat);
  EXPECT_TRUE(same(checked, stock));
}

TEST_P(Guarded, ForwardGradientsSurviveCompositeOps) {
  const uint64_t level = torch::autograd::forward_ad::enter_dual_level();
  const Tensor dual =
      at::_make_dual(floats({1, 2, 3}), floats({4, 5, 6}), static_cast<int64_t>(level));
  const Tensor picked = atguard::take_along_dim(dual, longs({2}), 0);
  EXPECT_TRUE(
      same(std::get<1>(at::_unpack_dual(picked, static_cast<int64_t>(level))), floats({6})));
  torch::autograd::forward_ad::exit_dual_level(level);
}

TEST_P(Guarded, TorchScriptKeepsTheText) {
  torch::jit::Module module{"Lookup"};
  module.register_parameter("table", at::ones({4, 2}), false);
  module.define("def forward(self, ids):\n  return torch.embedding(self.table, ids) * 2\n");
  module.to(device);
  Guard guard;
  guard.watch(module);
  EXPECT_THAT(
      [&] { module.forward({longs({4})}); },
      testing::ThrowsMessage<std::exception>(HasSubstr("indices[0] is 4, but table has 4 rows")));
  EXPECT_EQ(module.forward({longs({3})}).toTensor().sum().item<float>(), 4);
}

TEST_P(Guarded, WatchingKeepsNothingAlive) {
  Guard guard;
  torch::nn::Linear model{2, 2};
  const auto memory = model->weight.storage().getWeakStorageImpl();
  guard.watch(model);
  model = nullptr;
  EXPECT_TRUE(memory.expired());
}

TEST(GuardedOnCpu, TensorsWithNoPlainMemoryGoToATen) {
  const Guard guard;
  EXPECT_EQ(
      at::eye(3).to_sparse().index_select(0, at::tensor({-1L})).to_dense()[0][2].item<float>(), 1);
  EXPECT_TRUE(at::ones({3}, at::kMeta).gather(0, at::tensor({9L}).to(at::kMeta)).is_meta());
  const Tensor conjugate = at::randn({3}, at::kComplexFloat).conj();
  EXPECT_TRUE(same(conjugate.take(at::tensor({1L})), conjugate.slice(0, 1, 2)));
}

}  // namespace
}  // namespace atguard::test
