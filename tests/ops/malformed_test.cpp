// A call that ATen refuses whatever its values gets ATen's error, even if they are bad as well.
#include "tests/support/fixture.h"

namespace atguard::test {
namespace {

ATGUARD_SUITE(Malformed, all_devices());

TEST_P(Malformed, CallsGetATensErrorInBothModes) {
  const Tensor x = at::ones({3}, device);
  const Tensor grid = at::ones({2, 3}, device);
  const Tensor none = at::ones({0}, device);
  // Each takes two indices.
  const std::vector<std::function<void(const Tensor&)>> calls{
      [&](const Tensor& i) { at::ones({1, 1}, device).gather(1, i.expand({2, 2})); },
      [&](const Tensor& i) { none.gather(0, i.view({1, 2})); },
      [&](const Tensor& i) { none.take(i.to(at::kInt)); },
      [&](const Tensor& i) { x.gather(0, i.to(at::kShort)); },
      [&](const Tensor& i) { x.index_select(0, i.view({1, 2})); },
      [&](const Tensor& i) { x.index_add_(0, i, x); },
      [&](const Tensor& i) { x.scatter_(0, i, x.to(at::kDouble)); },
      [&](const Tensor& i) { x.index_copy_(0, i, x.slice(0, 1)); },
      [&](const Tensor& i) { x[0].expand({3}).index_add_(0, i, grid[0].slice(0, 1)); },
      [&](const Tensor& i) { grid.index({i, longs({0, 0, 0})}); },
      [&](const Tensor& i) { at::embedding(x, i); },
      [&](const Tensor& i) { at::cross_entropy_loss(grid.t(), i); },
      [&](const Tensor& i) { at::nll_loss(grid, i, grid); },
      [&](const Tensor& i) { at::multinomial((1 - i).to(at::kFloat), 3); },
      [&](const Tensor& i) { at::repeat_interleave(-i.view({1, 2}), std::optional<int64_t>{0}); }};

  for (size_t k = 0; k < calls.size(); ++k) {
    const auto stock = caught<c10::Error>([&] { calls[k](longs({0, 0})); }).msg();
    for (const Mode mode : {Mode::Immediate, Mode::Deferred}) {
      const Guard guard{{.mode = mode}};
      EXPECT_EQ(caught<c10::Error>([&] { calls[k](longs({0, 9})); }).msg(), stock) << "call " << k;
      EXPECT_NO_THROW(check()) << "call " << k;
    }
  }
  EXPECT_TRUE(same(x, at::ones({3})));
}

TEST_P(Malformed, AskingATenLeavesNoTrace) {
  const Guard guard;
  Tensor out = at::empty({0}, device);
  EXPECT_THROW(at::gather_out(out, floats({1}), 0, longs({0, 1})), IndexError);
  EXPECT_EQ(out.numel(), 0);
  const Tensor table = floats({1, 2});
  EXPECT_THROW(table.index_fill_(0, longs({2}), 7), IndexError);
  EXPECT_EQ(table._version(), 0);
  EXPECT_TRUE(same(table, floats({1, 2})));
}

}  // namespace
}  // namespace atguard::test
