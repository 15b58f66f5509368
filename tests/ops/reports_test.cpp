// Bad values from real reports: what the error must tell the person who meets them.
#include <torch/nn.h>
#include "tests/support/fixture.h"

namespace atguard::test {
namespace {

ATGUARD_SUITE(Reports, all_devices());

TEST_P(Reports, DetectorTargets) {
  const Tensor grid = at::zeros({2, 3, 13, 13, 3}, device);
  const auto mark = [&](const Tensor& gx, const Tensor& label) {
    atguard::index_put_(grid, {longs({0, 1}), longs({2, 0}), longs({5, 6}), gx, label}, 1);
  };
  const auto label = caught<IndexError>([&] { mark(longs({1, 2}), longs({0, 4})); });
  EXPECT_EQ(label.argument(), "indices[4]");
  EXPECT_THAT(label.position(), ElementsAre(1));
  EXPECT_THAT(label.msg(), HasSubstr("is 4, but dimension 4 of input has size 3"));

  const auto edge =
      caught<IndexError>([&] { mark((floats({1, 0.5}) * 13).to(at::kLong), longs({0, 1})); });
  EXPECT_EQ(edge.argument(), "indices[3]");
  EXPECT_EQ(edge.value(), 13);
  EXPECT_THAT(edge.hint(), HasSubstr("one past the end"));
  EXPECT_THAT(caught<IndexError>([&] { mark(longs({1, INT64_MIN}), longs({0, 1})); }).hint(),
              HasSubstr("NaN"));
  {
    const Guard strict{{.allow_negative = false}};
    EXPECT_EQ(caught<IndexError>([&] { mark(longs({1, 2}), longs({-1, 1})); }).value(), -1);
  }
  EXPECT_EQ(grid.sum().item<float>(), 0);
  mark(longs({1, 2}), longs({-1, 1}));
  EXPECT_EQ(grid[0][2][5][1][2].item<float>(), 1);
}

TEST_P(Reports, TestLabelsBeyondTheLastLayer) {
  const Guard guard;
  const Tensor logits = at::randn({8, 3}, device);
  const auto error = caught<IndexError>(
      [&] { torch::nn::CrossEntropyLoss{}(logits, longs({0, 1, 6, 2, 3, 4, 5, 0})); });
  EXPECT_EQ(text_of(error),
            "atguard::IndexError: cross_entropy: target[2] is 6, but input has 3 classes (valid: 0 "
            "to 2, or ignore_index -100)\n"
            "  4 of 8 targets are out of range; they span 0 to 6\n"
            "  hint: the last layer may need 7 outputs");
  EXPECT_THAT(error.site(), HasSubstr("reports_test.cpp:"));
  EXPECT_GT(torch::nn::CrossEntropyLoss{}(logits, longs({0, 1, 2, -100, 0, 1, 2, 0})).item<float>(),
            0);
}

TEST_P(Reports, OneBasedLabels) {
  const auto error = caught<IndexError>(
      [&] { atguard::cross_entropy(at::randn({4, 5}, device), longs({1, 3, 5, 2})); });
  EXPECT_THAT(error.position(), ElementsAre(2));
  EXPECT_EQ(error.seen(), (std::pair<int64_t, int64_t>{1, 5}));
  EXPECT_THAT(error.hint(), HasSubstr("1-based"));
}

TEST_P(Reports, GarbageGetsNoHint) {
  EXPECT_EQ(caught<IndexError>([&] {
              atguard::cross_entropy(at::randn({3, 5}, device), longs({0, 91827, -5511}));
            }).hint(),
            "");
}

TEST_P(Reports, VoidPixelsInASegmentationMask) {
  const Tensor mask = at::zeros({1, 4, 4}, at::device(device).dtype(at::kLong));
  mask[0][2].slice(0, 1) = 255;
  const auto error =
      caught<IndexError>([&] { atguard::cross_entropy(at::randn({1, 20, 4, 4}, device), mask); });
  EXPECT_THAT(error.position(), ElementsAre(0, 2, 1));
  EXPECT_THAT(error.msg(), HasSubstr("3 of 16"));
  EXPECT_THAT(error.hint(), HasSubstr("set ignore_index to 255"));
}

TEST_P(Reports, ByteLabelsAreComparedIn64Bits) {
  const Tensor labels = longs({0, 156}).to(at::kByte);
  EXPECT_EQ(
      caught<IndexError>([&] { atguard::nll_loss(at::randn({2, 3}, device), labels); }).value(),
      156);
}

TEST_P(Reports, ATokenAddedWithoutResizing) {
  torch::nn::Sequential model{{"words", torch::nn::Embedding{100, 4}}};
  model->to(device);
  Guard guard;
  guard.watch(model);
  const auto error =
      caught<IndexError>([&] { model->forward(longs({5, 9, 100, 100}).view({1, 4})); });
  EXPECT_THAT(error.msg(),
              HasSubstr("embedding: indices[0, 2] is 100, but words.weight has 100 rows"));
  EXPECT_THAT(error.hint(), HasSubstr("without resizing"));
}

TEST_P(Reports, LogitsGivenToBinaryCrossEntropy) {
  const auto error = caught<ValueError>(
      [&] { atguard::binary_cross_entropy(floats({-1.3F, 0.2F, 2.4F}), floats({0, 1, 1})); });
  EXPECT_EQ(error.count(), 2);
  EXPECT_EQ(error.nan_count(), 0);
  EXPECT_FLOAT_EQ(error.value(), -1.3F);
  EXPECT_THAT(error.hint(), HasSubstr("logits"));
}

TEST_P(Reports, ProbabilitiesAreExactAtTheirBounds) {
  for (const at::ScalarType dtype : {at::kDouble, at::kFloat, at::kHalf, at::kBFloat16}) {
    const Tensor ends = floats({-0.0F, 0, 1}).to(dtype);
    EXPECT_TRUE(same(atguard::bernoulli(ends), ends));
    const Tensor beyond = ends.cpu().nextafter(floats({-1, 1, 2}).cpu().to(dtype)).to(device);
    EXPECT_EQ(caught<ValueError>([&] { atguard::bernoulli(beyond); }).count(), 2) << dtype;
  }
}

TEST_P(Reports, SamplingFromASoftmaxThatOverflowed) {
  const Tensor logits = at::zeros({3, 4}, device);
  logits[1][2] = INFINITY;
  const at::Generator generator = at::globalContext().defaultGenerator(device);
  const Tensor state = generator.get_state();
  for (const Mode mode : {Mode::Immediate, Mode::Deferred}) {
    const Guard guard{{.mode = mode}};
    const auto error = caught<ValueError>([&] {
      logits.softmax(1).multinomial(1);
      check();
    });
    EXPECT_EQ(error.position()[0], 1);
    EXPECT_EQ(error.nan_count(), 4);
    EXPECT_TRUE(same(generator.get_state(), state));
  }
}

TEST_P(Reports, OneHotWithTooFewClasses) {
  EXPECT_THAT(caught<IndexError>([&] { atguard::one_hot(longs({0, 3, 6}), 6); }).msg(),
              HasSubstr("one_hot: input[2] is 6"));
}

TEST_P(Reports, AMaskThatOutnumbersItsSource) {
  const Tensor target = at::zeros({3, 4}, device);
  const auto error = caught<ValueError>(
      [&] { atguard::masked_scatter_(target, target[0] == 0, at::ones({8}, device)); });
  EXPECT_THAT(error.msg(), HasSubstr("mask selects 12 elements, but source has 8"));
  EXPECT_EQ(target.sum().item<float>(), 0);
}

TEST_P(Reports, PaddingScatteredIntoCounters) {
  const Tensor counters = at::zeros({5}, device);
  const auto error = caught<IndexError>(
      [&] { atguard::scatter_add_(counters, 0, longs({0, 3, -1, -1}), at::ones({4}, device)); });
  EXPECT_THAT(error.msg(), HasSubstr("index[2] is -1"));
  EXPECT_THAT(error.hint(), HasSubstr("does not wrap"));
  EXPECT_EQ(counters.sum().item<float>(), 0);
}

TEST_P(Reports, AnIndexThatCudaWouldNarrow) {
  constexpr int64_t kWide = (int64_t{1} << 32) + 1;
  EXPECT_EQ(caught<IndexError>([&] {
              atguard::index_add_(at::zeros({4}, device), 0, longs({kWide}), floats({1}));
            }).value(),
            kWide);
}

TEST_P(Reports, AnIndexThatTakeAlongDimWouldWrap) {
  EXPECT_EQ(caught<IndexError>([&] {
              atguard::take_along_dim(at::ones({4}, device), longs({9}), 0);
            }).value(),
            9);
}

TEST_P(Reports, ABadIdUnderMaxNorm) {
  torch::nn::Embedding table{torch::nn::EmbeddingOptions{4, 8}.max_norm(0.1)};
  table->to(device);
  const Tensor before = table->weight.clone();
  for (const Mode mode : {Mode::Immediate, Mode::Deferred}) {
    const Guard guard{{.mode = mode}};
    EXPECT_THROW((table(longs({0, 1, 4})), check()), IndexError);
    EXPECT_TRUE(same(table->weight, before));
  }
}

TEST_P(Reports, CtcLabelsCountOnlyWithinTheirLength) {
  const Tensor log_probs = at::randn({6, 2, 5}, device).log_softmax(2);
  const Tensor targets = longs({1, 2, 99, 3, 4, 7}).view({2, 3});
  EXPECT_GT(atguard::ctc_loss(log_probs, targets, {6, 6}, {2, 2}).item<float>(), 0);
  const auto error =
      caught<IndexError>([&] { atguard::ctc_loss(log_probs, targets, {6, 6}, {2, 3}); });
  EXPECT_THAT(error.position(), ElementsAre(1, 2));
  EXPECT_EQ(error.count(), 1);
}

TEST_P(Reports, PoolingSamplesMayLeaveTheUnitInterval) {
  const Tensor image = at::randn({1, 1, 8, 8}, device);
  const auto pool = [&](float sample) {
    return std::get<0>(atguard::fractional_max_pool2d(image, {2, 2}, {3, 3},
                                                      floats({0.5, sample}).view({1, 1, 2})));
  };
  EXPECT_THAT(pool(-8.5).sizes(), ElementsAre(1, 1, 3, 3));
  EXPECT_THAT(caught<ValueError>([&] { pool(-1e30); }).msg(),
              HasSubstr("the magnitude of random_samples[0, 0, 1] is 1e+30 (valid: 0 to 16)"));
}

TEST_P(Reports, BagOffsetsThatFall) {
  const auto bag = [&](at::IntArrayRef offsets) {
    return caught<IndexError>([&] {
             atguard::embedding_bag(at::ones({4, 2}, device), longs({0, 1, 2}), longs(offsets));
           })
        .msg();
  };
  EXPECT_THAT(bag({0, 2, 1}), HasSubstr("offsets[2] is 1, but the one before it is 2"));
  EXPECT_THAT(bag({1, 2}), HasSubstr("the first offset must be 0"));
}

}  // namespace
}  // namespace atguard::test
