// Calls that look nearly legal, and on which stock ATen overruns a buffer or asserts.
#include "tests/support/fixture.h"
#include "tests/support/op_cases.h"

namespace atguard::test {
namespace {

ATGUARD_SUITE(Rules, all_devices());

std::string error_of(const std::function<void()>& action) {
  return text_of(caught<c10::Error>(action));
}

TEST_P(Rules, BagsAreCheckedInEveryDtypeThatATenPromotes) {
  const Tensor weight = floats({1, 2}).view({2, 1});
  for (const at::ScalarType dtype : {at::kShort, at::kChar, at::kByte}) {
    const auto bag = [&](const Tensor& indices, const Tensor& offsets) {
      return std::get<0>(atguard::embedding_bag(weight, indices, offsets));
    };
    EXPECT_EQ(bag(longs({1, 0}).to(dtype), longs({0})).item<float>(), 3);
    EXPECT_THAT(error_of([&] { bag(longs({1, 2}).to(dtype), longs({0})); }),
                HasSubstr("indices[1] is 2, but"));
    EXPECT_THAT(error_of([&] { bag(longs({1, 0}), longs({0, 2, 1}).to(dtype)); }),
                HasSubstr("offsets[2] is 1, but"));
  }
  EXPECT_THROW(atguard::embedding_bag(weight.slice(0, 1), longs({1}).to(at::kBool), longs({0})),
               IndexError);
}

TEST_P(Rules, OtherOpsAreCheckedInTheirRarerDtypes) {
  const Guard guard;
  const Tensor eye = at::eye(2, device);
  EXPECT_THROW(at::linalg_ldl_solve(eye, longs({1, 9}).to(at::kShort), eye), IndexError);
  EXPECT_THROW(at::_convert_indices_from_coo_to_csr(longs({0, 9}).to(at::kChar), 2), IndexError);
  EXPECT_THROW(at::normal(floats({0}), longs({-1})), ValueError);
}

TEST_P(Rules, ALazilyNegatedIndexIsCheckedWithoutAWait) {
  const Tensor table = floats({1, 2, 3});
  const Tensor good = at::_neg_view(longs({-2}));
  const Tensor bad = at::_neg_view(longs({-7}));
  EXPECT_EQ(caught<IndexError>([&] { atguard::take_along_dim(table, bad, 0); }).value(), 7);

  const Guard guard{{.mode = Mode::Deferred}};
  table.take_along_dim(good, 0);
  check();
  const int64_t before = waits();
  const Tensor taken = table.take_along_dim(good, 0);
  table.take_along_dim(bad, 0);
  EXPECT_EQ(waits(), before);
  EXPECT_EQ(caught<IndexError>(check).op(), "take_along_dim");
  EXPECT_EQ(taken.item<float>(), 3);
}

TEST_P(Rules, NegativePivotsComeInPairs) {
  const auto solve = [&](at::IntArrayRef pivots) {
    const Tensor eye = at::eye(std::ssize(pivots), device);
    return atguard::linalg_ldl_solve(eye, longs(pivots).to(at::kInt), eye);
  };
  EXPECT_THAT(error_of([&] { solve({1, -2}); }),
              HasSubstr("pivots[1] is -2, but negative pivots must come in adjacent pairs"));
  EXPECT_THROW(solve({-2, 2, -3}), ValueError);
  EXPECT_THROW(solve({-2, -2, -3}), ValueError);
  EXPECT_THAT(solve({1, -3, -3}).sizes(), ElementsAre(3, 3));
}

TEST_P(Rules, RepeatsMayNotOverflowTheirSum) {
  for (const std::optional<int64_t> total : {std::optional<int64_t>{}, {2}}) {
    EXPECT_THAT(
        error_of([&] { atguard::repeat_interleave(longs({INT64_MAX, INT64_MAX, 4}), total); }),
        HasSubstr("repeats[0] is 9223372036854775807"));
  }
  EXPECT_THAT(error_of([&] { atguard::repeat_interleave(longs({1, -1})); }),
              HasSubstr("repeats[1] is -1 (valid: at least 0)"));
}

TEST_P(Rules, GroupsLieWithinBothMatrices) {
  const Tensor ends = longs({8, 16}).to(at::kInt);
  EXPECT_THAT(error_of([&] {
                atguard::_grouped_mm(at::ones({8, 16}, device), at::ones({8, 8}, device), ends);
              }),
              HasSubstr("offs[1] is 16, but mat2 has 8 entries"));
}

TEST_P(Rules, CompressedTensorsFitTheirSize) {
  const auto csr = [&](int64_t values, at::IntArrayRef size) {
    return error_of([&] {
      atguard::sparse_csr_tensor(longs({0, 1, 2}), longs({0, 1}), at::ones({values}, device), size,
                                 at::device(device).dtype(at::kFloat));
    });
  };
  EXPECT_THAT(csr(2, {1000, 2}),
              HasSubstr("dimension 0 of crow_indices has size 3, but size calls for 1001"));
  EXPECT_THAT(csr(1, {2, 2}),
              HasSubstr("dimension 0 of values has size 1, but col_indices calls for 2"));
  EXPECT_THAT(csr(2, {2, 2, 2}), HasSubstr("size has 3 entries, but values calls for 2"));
}

TEST_P(Rules, WeightsMayOverflowTheirSumOnlyWhereATenBearsIt) {
  for (const Tensor& weights : {floats({3e38, 3e38}), floats({6e4, 6e4}).to(at::kHalf)}) {
    EXPECT_EQ(atguard::multinomial(weights, 2).numel(), 2);
    if (device.is_cuda()) {
      EXPECT_THROW(atguard::multinomial(weights, 2, /*replacement=*/true), ValueError);
      continue;
    }
    at::manual_seed(1);
    const Tensor stock = weights.multinomial(2, /*replacement=*/true);
    at::manual_seed(1);
    EXPECT_TRUE(same(atguard::multinomial(weights, 2, /*replacement=*/true), stock));
  }
}

TEST(RulesOnCpu, APrunedTablesMapLeadsIntoTheTable) {
  const Guard guard;
  for (const Overload& op : all_overloads()) {
    if (op.row != "quantized_embedding_bag") continue;
    Arguments arguments = op.sample->make(8);
    arguments["pruned_weights"] = true;
    const auto look_up = [&](c10::ArrayRef<int> map, int64_t index) {
      arguments["compressed_indices_mapping"] = at::tensor(map);
      arguments["indices"] = at::full({8}, index, at::kLong);
      op.call(op.bind(arguments, at::kCPU));
    };
    EXPECT_NO_THROW(look_up({-1, 1'000'000'000}, 0));
    EXPECT_THAT(error_of([&] { look_up({0, 1'000'000'000}, 1); }),
                HasSubstr("compressed_indices_mapping sends indices[0] to 1000000000, but weight"));
    EXPECT_THROW(look_up({9}, 0), IndexError);
  }
}

TEST(RulesOnCpu, IndicesBeyondTheLastBagHaveNoGradient) {
  const Guard guard;
  const Tensor weight = at::ones({4, 2}).requires_grad_();
  const auto backward = [&](int64_t end) {
    std::get<0>(at::embedding_bag(weight, at::arange(4), at::tensor({0L, 2L, end}), false, 0, false,
                                  {}, /*include_last_offset=*/true))
        .sum()
        .backward();
  };
  EXPECT_NO_THROW(backward(4));
  EXPECT_THROW(backward(3), ValueError);
}

}  // namespace
}  // namespace atguard::test
