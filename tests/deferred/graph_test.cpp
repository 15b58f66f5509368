#include <thread>

#include "tests/support/fixture.h"

namespace atguard::test {
namespace {

ATGUARD_SUITE(Graphs, gpus());

TEST_P(Graphs, AGoodReplayABadOneAndAGoodOne) {
  const Guard guard{{.mode = Mode::Deferred}};
  const Tensor table = floats({10, 20, 30});
  const Tensor index = longs({0, 1});
  const Tensor counts = floats({0, 0, 0});
  const Tensor ones = floats({1, 1});
  Tensor read;
  const std::function<void()> replay = capture([&] { read = table.gather(0, index) + 1; });
  const std::function<void()> count = capture([&] { counts.scatter_add_(0, index, ones); });
  counts.zero_();

  for (const auto& [last, expected] : {std::pair{2, 31}, {7, 1}, {1, 21}}) {
    index[1] = last;
    replay();
    EXPECT_EQ(read[1].item<float>(), expected);
  }
  const auto error = caught<IndexError>(check);
  EXPECT_EQ(error.value(), 7);
  EXPECT_EQ(error.later_errors(), 0);
  check();

  for (const int last : {2, 8, 9, 1}) {
    index[1] = last;
    count();
  }
  EXPECT_TRUE(same(counts, floats({2, 1, 1})));
  const auto second = caught<IndexError>(check);
  EXPECT_EQ(second.value(), 8);
  EXPECT_EQ(second.later_errors(), 1);
}

TEST_P(Graphs, TheDefaultModeCapturesItsChecks) {
  const Tensor table = floats({10, 20, 30});
  const Tensor index = longs({0, 1});
  const Tensor good = longs({0});
  const Tensor weight = floats({1}).requires_grad_();
  Tensor read;
  const std::function<void()> replay = capture([&] { read = atguard::gather(table, 0, index); });
  const std::vector<std::function<void()>> chances{
      [&] { read.sum().item(); }, [&] { read.cpu(); }, [&] { (weight * 2).backward(); }, check,
      [&] { synchronize(device), atguard::take(table, good); }};
  for (const std::function<void()>& chance : chances) {
    index.fill_(7);
    replay();
    const auto error = caught<IndexError>(chance);
    EXPECT_EQ(error.value(), 7);
    EXPECT_THAT(error.site(), HasSubstr("graph_test.cpp:"));
    index.fill_(2);
    replay();
    EXPECT_NO_THROW(chance());
    EXPECT_TRUE(same(read, floats({30, 30})));
  }
}

TEST_P(Graphs, AWholeTrainingStepIsCaptured) {
  const Guard guard;
  const Tensor table = at::ones({4, 8}, device).requires_grad_();
  const Tensor ids = longs({0, 1, 1});
  const std::function<void()> replay = capture([&] {
    table.mutable_grad() = Tensor{};
    at::cross_entropy_loss(at::embedding(table, ids), ids).backward();
  });
  replay();
  EXPECT_NEAR(table.grad()[1][0].item<float>(), 2.0 / 3 / 8, 1e-6);
  ids.fill_(4);
  replay();
  const auto error = caught<IndexError>([&] { table.grad().cpu(); });
  EXPECT_EQ(error.op(), "embedding");
  EXPECT_EQ(error.later_errors(), 1);
}

TEST_P(Graphs, CallsThatOtherwiseWaitAreCapturedInBothModes) {
  for (const Mode mode : {Mode::Immediate, Mode::Deferred}) {
    const Guard guard{{.mode = mode}};
    const Tensor values = floats({1, 2, 3});
    const Tensor repeats = longs({2, 0, 1});
    const Tensor chances = floats({0, 1});
    Tensor repeated;
    Tensor drawn;
    const std::function<void()> replay = capture([&] {
      repeated = values.repeat_interleave(repeats, 0, /*output_size=*/3);
      drawn = at::multinomial(chances, 1);
    });
    for (const auto& bad : {longs({2, 5, 1}), longs({5, -2, 0})}) {
      repeats.copy_(bad);
      replay();
      EXPECT_EQ(caught<ValueError>(check).op(), "repeat_interleave");
    }
    chances.neg_();
    repeats.copy_(longs({0, 1, 2}));
    replay();
    EXPECT_EQ(caught<ValueError>(check).op(), "multinomial");
    chances.neg_();
    replay();
    EXPECT_TRUE(same(repeated, floats({2, 3, 3})));
    EXPECT_EQ(drawn.item<int64_t>(), 1);
  }
}

TEST_P(Graphs, ACheckOfYourOwnKernelsIndicesCannotBeCaptured) {
  const Tensor index = longs({0});
  std::string text;
  capture([&] {
    index.add_(0);
    text = caught<c10::Error>([&] { check_indices(index, 1); }).msg();
  });
  EXPECT_THAT(text, HasSubstr("Move it out of the graph"));
}

TEST_P(Graphs, NothingThatWaitsSpoilsACapture) {
  const Tensor table = floats({10, 20});
  const Tensor index = longs({1});
  const auto wait_in_every_way = [&] {
    check();
    EXPECT_TRUE(cuda_status());
    const Guard passing{{.mode = Mode::Deferred}};
  };
  Tensor read;
  const auto lookup = [&] { read = atguard::take(table, index); };
  const std::function<void()> earlier = capture(lookup);
  earlier();
  const std::function<void()> replay = capture([&] {
    lookup();
    wait_in_every_way();
    std::jthread{wait_in_every_way}.join();
    read.add_(1);
  });
  replay();
  EXPECT_EQ(read.item<float>(), 21);
}

TEST_P(Graphs, AReplaysErrorGoesToAThreadThatMayHaveReplayedIt) {
  const Tensor table = floats({10});
  const Tensor bad = longs({1});
  const Tensor good = longs({0});
  Tensor read;
  const std::function<void()> replay = capture([&] { read = atguard::take(table, bad); });
  std::jthread{[&] {
    replay();
    EXPECT_THROW(read.item(), IndexError);
  }}.join();

  std::jthread{[&] {
    const std::function<void()> own = capture([&] { atguard::take(table, good); });
    replay();
    synchronize(device);
    EXPECT_NO_THROW(table.cpu());
    EXPECT_NO_THROW(check());
  }}.join();
  std::jthread{[] {
    EXPECT_NO_THROW(atguard::take(at::ones({1}), at::tensor({0L})).item());
  }}.join();
  EXPECT_THROW(check(), IndexError);
}

}  // namespace
}  // namespace atguard::test
