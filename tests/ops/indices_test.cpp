#include <torch/csrc/autograd/autograd.h>

#include "tests/support/fixture.h"

namespace atguard::test {
namespace {

ATGUARD_SUITE(OwnIndices, all_devices());

TEST_P(OwnIndices, CheckIndicesThrowsInBothModes) {
  check_indices(longs({0, 4}), 5);
  check_indices(longs({}), 0);
  const Guard guard{{.mode = Mode::Deferred}};
  EXPECT_EQ(caught<IndexError>([&] { check_indices(longs({0, 5}).to(at::kInt), 5); }).value(), 5);
  EXPECT_EQ(caught<IndexError>([&] { check_indices(longs({-1}), 5); }).op(), "check_indices");
  EXPECT_THROW(check_indices(floats({0}), 5), c10::TypeError);
  EXPECT_THROW(check_indices(Tensor{}, 5), c10::TypeError);
  EXPECT_THROW(check_indices(longs({0}), -1), c10::ValueError);
}

TEST_P(OwnIndices, TheScanMissesNoPositionAtAnyAlignment) {
  for (const at::ScalarType dtype : {at::kInt, at::kLong}) {
    const Tensor zeros = at::zeros({48}, at::device(device).dtype(dtype));
    for (int64_t start = 0; start < 4; ++start) {
      for (int64_t position = 0; position < 41; ++position) {
        zeros.fill_(1).slice(0, start, start + 41).zero_()[position] = 1;
        const auto error =
            caught<IndexError>([&] { check_indices(zeros.slice(0, start, start + 41), 1); });
        ASSERT_THAT(error.position(), ElementsAre(position));
        ASSERT_EQ(error.count(), 1);
      }
    }
  }
}

TEST_P(OwnIndices, AreImmuneToTheirSourceAndNeverWait) {
  const Tensor source = longs({2, 0, 2});
  const Indices rows{source, 3};
  source.fill_(99);
  const Tensor table = at::rand({3, 8}, device).requires_grad_();
  const Guard guard;
  const int64_t before = waits();
  const Tensor picked = atguard::index_select(table, 0, rows);
  atguard::index_add(at::zeros({5, 8}, device), 0, rows, picked).sum().backward();
  const Tensor again = atguard::index(table, {rows});
  EXPECT_EQ(waits(), before);
  EXPECT_TRUE(same(again, picked));
  EXPECT_TRUE(same(table.grad().select(1, 0), floats({1, 0, 2})));
}

TEST(OwnIndicesOnCpu, AreCheckedAgainOnceAnAliasHasBeenWritten) {
  for (const bool cloned : {false, true}) {
    const Indices rows{at::tensor({0L, 1L}), 3};
    const Tensor weight = at::ones({3, 2}).requires_grad_();
    const Tensor picked = atguard::embedding(weight, rows, -1, false, /*sparse=*/true);
    const Tensor escaped = torch::autograd::grad({picked.sum()}, {weight})[0]._indices();
    escaped.select(1, 1).fill_(50);
    if (cloned) escaped._lazy_clone();
    const Tensor table = at::zeros({3, 2});
    EXPECT_EQ(caught<IndexError>([&] { atguard::index_fill_(table, 0, rows, 1); }).value(), 50);
    EXPECT_FALSE(table.any().item<bool>());
  }
}

TEST_P(OwnIndices, AreCheckedAgainForAShorterDimension) {
  EXPECT_THROW(Indices(longs({3}), 3), IndexError);
  const Indices rows{longs({2}), 3};
  EXPECT_EQ(caught<IndexError>([&] { atguard::index_fill_(floats({1, 2}), 0, rows, 0); }).value(),
            2);
}

}  // namespace
}  // namespace atguard::test
