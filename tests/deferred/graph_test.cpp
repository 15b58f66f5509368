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

TEST_P(Graphs, ImmediateModeRefusesAndNamesDeferred) {
  const Tensor table = floats({1});
  const Tensor index = longs({0});
  std::string text;
  capture([&] {
    table.add_(1);
    text = caught<c10::Error>([&] { atguard::take(table, index); }).msg();
  });
  EXPECT_THAT(text, HasSubstr("Mode::Deferred"));
}

}  // namespace
}  // namespace atguard::test
