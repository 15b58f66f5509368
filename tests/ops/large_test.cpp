// Inputs that bring several threads, many blocks, or 64-bit offsets.
#include <ATen/Parallel.h>
#include "tests/support/fixture.h"

namespace atguard::test {
namespace {

ATGUARD_SUITE(Large, all_devices());

TEST_P(Large, ThreadsKeepTheOrderOfDuplicates) {
  const int threads = at::get_num_threads();
  for (const int64_t width : {1, 3, 16, 130}) {
    const int64_t count = 400'000 / width;
    const Tensor index = at::randint(count / 3, {count}, at::kLong);
    const Tensor spread = index.view({-1, 1}).expand({-1, width});
    const Tensor table = at::randint(9, {count / 3, width}, at::kFloat);
    // A GPU keeps any one of the rows that go to one place, so there those are equal.
    const Tensor source =
        device.is_cpu() ? at::rand({count, width}) : at::randint_like(table, 99).index({index});
    const auto run = [&](c10::Device on) {
      const Tensor t = table.to(on);
      const Tensor i = index.to(on);
      const Tensor s = source.to(on);
      return std::vector{t.index_select(0, i),
                         t.t().contiguous().index_select(1, i),
                         t.gather(0, spread.to(on)),
                         t.index_add(0, i, s),
                         t.index_copy(0, i, s),
                         t.index_put({i}, s, true),
                         t.scatter(0, spread.to(on), s),
                         t.index_fill(0, i, 2),
                         at::embedding_dense_backward(s, i, t.size(0), -1, false)};
    };
    at::set_num_threads(1);
    const std::vector<Tensor> stock = run(at::kCPU);
    at::set_num_threads(3);
    const Guard guard;
    const std::vector<Tensor> checked = run(device);
    for (size_t op = 0; op < stock.size(); ++op) {
      EXPECT_TRUE(same(checked[op], stock[op])) << "op " << op << ", width " << width;
    }
  }
  at::set_num_threads(threads);
}

TEST_P(Large, SumsOfEveryFloatingTypeAreStock) {
  for (const at::ScalarType dtype : {at::kFloat, at::kHalf, at::kBFloat16}) {
    for (const int64_t width : {1, 6, 8, 264}) {
      const Tensor index = at::randint(500, {3000}, at::kLong).to(device);
      const Tensor source = at::randint(-2, 3, {3000, width}, dtype).to(device);
      const Tensor table = at::randint(9, {500, width}, dtype).to(device);
      EXPECT_TRUE(
          same(atguard::index_add(table, 0, index, source), table.index_add(0, index, source)))
          << dtype << ", width " << width;
    }
  }
}

TEST_P(Large, EveryWordIsMovedAtEveryRank) {
  const std::pair<at::ScalarType, int64_t> rows[] = {
      {at::kByte, 3},  {at::kByte, 6},  {at::kByte, 12}, {at::kByte, 24},   {at::kByte, 48},
      {at::kFloat, 3}, {at::kFloat, 4}, {at::kHalf, 8},  {at::kBFloat16, 8}};
  const Tensor index = at::randint(7, {20}, at::kLong).to(device);
  for (const auto& [dtype, width] : rows) {
    // The two outer dimensions are swapped in memory, so that no plan can merge them.
    const Tensor whole = at::randint(9, {3, 2, 7, width}, dtype).to(device).transpose(0, 1);
    for (const Tensor& view : {whole[0][0], whole[0], whole}) {
      SCOPED_TRACE(c10::str(dtype, view.sizes()));
      const Tensor picked = view.index_select(-2, index);
      EXPECT_TRUE(same(atguard::index_select(view, -2, index), picked));
      EXPECT_TRUE(same(atguard::index_add_(view.clone(), -2, index, picked),
                       view.index_add(-2, index, picked)));
    }
  }
}

TEST_P(Large, AnIndexThatReachesOnlyPartOfA16BitTable) {
  for (const at::ScalarType dtype : {at::kHalf, at::kBFloat16}) {
    const Tensor table = at::randint(9, {1 << 18, 8}, dtype).to(device);
    const Tensor index = at::randint(8, {1 << 15, 8}, at::kLong).to(device);
    const Tensor source = at::randint(9, index.sizes(), dtype).to(device);
    EXPECT_TRUE(
        same(atguard::scatter_add(table, 1, index, source), table.scatter_add(1, index, source)));
  }
}

TEST_P(Large, AnExpandedIndexThatIsNarrowerThanItsTable) {
  const Tensor index = longs({1}).view({1, 1}).expand({1, 16});
  const Tensor table = at::zeros({2, 17}, device);
  const Tensor expected = table.clone();
  expected[1].slice(0, 0, 16).fill_(1);
  EXPECT_TRUE(same(atguard::scatter_add(table, 0, index, at::ones({1, 16}, device)), expected));
}

TEST_P(Large, ALargeDeferredIndexGetsTheWholeError) {
  const Tensor index = at::zeros({300'007}, at::device(device).dtype(at::kLong));
  index.slice(0, 200'001).fill_(9);
  const Guard guard{{.mode = Mode::Deferred}};
  EXPECT_FALSE(at::ones({8}, device).take(index).any().item<bool>());
  const auto error = caught<IndexError>(check);
  EXPECT_THAT(error.position(), ElementsAre(200'001));
  EXPECT_EQ(error.count(), 100'006);
}

TEST_P(Large, ABadValueInTheLastThreadsShareIsFound) {
  const Tensor index = at::zeros({1'000'003}, at::device(device).dtype(at::kLong));
  index[-1] = index[700'001] = 8;
  const Tensor table = at::zeros({8}, device);
  EXPECT_THAT(caught<IndexError>([&] { atguard::take(table, index); }).position(),
              ElementsAre(700'001));
  EXPECT_EQ(caught<IndexError>([&] { atguard::index_fill_(table, 0, index, 1); }).count(), 2);
}

TEST_P(Large, ATableOfMoreThanTwoToThe31Elements) {
  constexpr int64_t kSize = (int64_t{1} << 31) + 64;
  const Tensor table = at::empty({kSize}, at::device(device).dtype(at::kByte));
  const Tensor rows = table.view({-1, 2});
  atguard::index_fill_(rows, 0, longs({0, kSize / 2 - 1}), 0);
  atguard::index_put_(rows, {longs({-1}).to(at::kInt)}, longs({5, 7}).to(at::kByte));
  EXPECT_TRUE(
      same(atguard::take(table, longs({0, kSize - 2, -1})).to(at::kLong), longs({0, 5, 7})));
  EXPECT_EQ(caught<IndexError>([&] { atguard::take(table, longs({kSize})); }).value(), kSize);
}

TEST_P(Large, AnExpandedIndexOfMoreThanTwoToThe31Elements) {
  constexpr int64_t kLength = int64_t{1} << 31;
  const auto error = caught<IndexError>(
      [&] { check_indices(longs({0, 9}).view({2, 1}).expand({2, kLength}), 5); });
  EXPECT_THAT(error.position(), ElementsAre(1, 0));
  EXPECT_EQ(error.count(), kLength);
}

}  // namespace
}  // namespace atguard::test
