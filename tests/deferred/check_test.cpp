#include <torch/optim.h>
#include "examples/models/transformer.h"
#include "tests/support/fixture.h"

namespace atguard::test {
namespace {

ATGUARD_SUITE(Deferred, all_devices());

constexpr Options kDeferred{.mode = Mode::Deferred};

TEST_P(Deferred, CheckThrowsTheEarliestAndListsTheRest) {
  const Guard guard{kDeferred};
  const Tensor table = floats({1, 2, 3});
  EXPECT_TRUE(same(table.take(longs({0, 7})), floats({0, 0})));
  table.index_add_(0, longs({0, 8}), floats({1, 1}));
  EXPECT_TRUE(same(table.take(longs({0})), floats({1})));
  const auto error = caught<IndexError>(check);
  EXPECT_EQ(error.value(), 7);
  EXPECT_EQ(error.later_errors(), 1);
  EXPECT_THAT(error.msg(), HasSubstr("then index_add_: index[1] is 8"));
  EXPECT_THAT(error.site(), HasSubstr("check_test.cpp:"));
}

TEST_P(Deferred, TheIndexMayBeOverwrittenAndFreed) {
  const Guard guard{kDeferred};
  floats({1, 2}).gather(0, longs({1, 5, 6})).add_(longs({0}).fill_(0));
  const Tensor index = longs({9});
  floats({1, 2}).gather(0, index);
  index.zero_();
  const auto error = caught<IndexError>(check);
  EXPECT_EQ(error.count(), 2);
  EXPECT_THAT(error.msg(), HasSubstr("index[0] is 9"));
}

TEST_P(Deferred, ATrainingStepNeverWaitsAndSurvivesBadIds) {
  Transformer model{20, 8, 16};
  model->to(device);
  torch::optim::Adam optimizer{model->parameters()};
  const Guard guard{kDeferred};
  for (const int64_t last : {3, 20, 4}) {
    const Tensor ids = longs({1, 2, 3, last}).view({2, 2});
    const int64_t before = waits();
    optimizer.zero_grad();
    const Tensor logits = model(ids);
    (at::cross_entropy_loss(logits, ids.flatten()) + logits.gather(1, ids.view({-1, 1})).mean() +
     logits.t().index({ids}).mean())
        .backward();
    EXPECT_EQ(waits(), before);
    if (last == 20) {
      EXPECT_EQ(caught<IndexError>(check).op(), "embedding");
    } else {
      check();
      optimizer.step();
    }
  }
  EXPECT_TRUE(model->head->weight.isfinite().all().item<bool>());
}

TEST_P(Deferred, AnOutIsLeftAsItWas) {
  const Guard guard{kDeferred};
  Tensor out = floats({5, 6});
  at::take_out(out, floats({1}), longs({0, 1}));
  at::scatter_add_out(out, floats({1, 1}), 0, longs({2}), floats({1}));
  EXPECT_TRUE(same(out, floats({5, 6})));
  EXPECT_EQ(caught<IndexError>(check).later_errors(), 1);
}

TEST_P(Deferred, AnIndexThatTheCallOverwritesGetsATensError) {
  const Tensor both = longs({1, 0});
  const Tensor values = longs({0, 0});
  const auto overwrite = [&] { both.index_put_({both}, values); };
  const std::string stock = caught<c10::Error>(overwrite).msg();
  const Guard guard{kDeferred};
  EXPECT_EQ(caught<c10::Error>(overwrite).msg(), stock);
}

TEST_P(Deferred, AKernelThatThrowsAfterWritingIsUndone) {
  const Guard guard{kDeferred};
  // ATen clears the rows to be reduced before it finds that it has no kernel for their dtype.
  const Tensor table = floats({5, 6}).to(at::kComplexFloat);
  const Tensor before = table.clone();
  EXPECT_THROW(table.scatter_reduce_(0, longs({9, 9}), before, "amax", /*include_self=*/false),
               c10::Error);
  const Tensor flags = longs({1, 0}).to(at::kBool);
  EXPECT_THROW(flags.index_reduce_(0, longs({9, 9}), flags.clone(), "mean", /*include_self=*/false),
               c10::Error);
  EXPECT_TRUE(same(table, before));
  EXPECT_TRUE(same(flags.to(at::kLong), longs({1, 0})));
  try {
    check();
  } catch (const IndexError& error) {
    EXPECT_EQ(error.value(), 9);
  }
}

TEST_P(Deferred, ACallThatRepeatsKeepsItsOwnLine) {
  const Guard guard{kDeferred};
  const Tensor table = floats({1});
  const Tensor bad = longs({1});
  std::array<std::string, 4> sites;
  for (const int round : {0, 2}) {
    table.take(bad);
    sites[round] = caught<IndexError>(check).site();
    table.take(bad);
    sites[round + 1] = caught<IndexError>(check).site();
  }
  EXPECT_NE(sites[0], sites[1]);
  EXPECT_EQ(sites[0], sites[2]);
  EXPECT_EQ(sites[1], sites[3]);
}

TEST_P(Deferred, TheGuardPrintsWhatNobodyCollected) {
  testing::internal::CaptureStderr();
  {
    const Guard guard{kDeferred};
    floats({1}).take(longs({3}));
  }
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("take: index[0] is 3"));
}

}  // namespace
}  // namespace atguard::test
