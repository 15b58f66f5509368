// Each drop-in reaches ATen's op with its arguments in order, and is checked with no Guard.
#include "tests/support/fixture.h"

namespace atguard::test {
namespace {

using namespace at::indexing;

ATGUARD_SUITE(DropIn, all_devices());

// The arguments are evaluated anew for each side, and `i` stands for a good and then a bad index.
#define EXPECT_FORM(stock, op, ...)                                          \
  {                                                                          \
    Tensor i = good;                                                         \
    at::manual_seed(1);                                                      \
    const Tensor expected = stock;                                           \
    at::manual_seed(1);                                                      \
    EXPECT_TRUE(same(atguard::op(__VA_ARGS__), expected));                   \
    i = bad;                                                                 \
    EXPECT_THAT(caught<c10::Error>([&] { atguard::op(__VA_ARGS__); }).msg(), \
                HasSubstr(c10::str("drop_in_test.cpp:", __LINE__)));         \
  }
#define EXPECT_DROP_IN(op, ...) EXPECT_FORM(at::op(__VA_ARGS__), op, __VA_ARGS__)
#define EXPECT_WITH_OUT(op, ...)  \
  EXPECT_DROP_IN(op, __VA_ARGS__) \
  EXPECT_FORM(at::op(__VA_ARGS__), op##_out, expected.new_empty({0}), __VA_ARGS__)
#define EXPECT_ALL_FORMS(op, self, ...)  \
  EXPECT_WITH_OUT(op, self, __VA_ARGS__) \
  EXPECT_FORM(at::op(self, __VA_ARGS__), op##_, (self).clone(), __VA_ARGS__)

TEST_P(DropIn, IndexOps) {
  const Tensor good = longs({2, 0});
  const Tensor bad = longs({2, 50});
  const Tensor x = floats({1, 2, 3, 4});
  const Tensor y = floats({7, 9});
  EXPECT_WITH_OUT(index, x, {i})
  EXPECT_WITH_OUT(index_select, x, 0, i)
  EXPECT_WITH_OUT(gather, x, 0, i)
  EXPECT_WITH_OUT(take, x, i)
  EXPECT_WITH_OUT(take_along_dim, x, i, 0)
  EXPECT_WITH_OUT(embedding, x.view({4, 1}), i)
  EXPECT_DROP_IN(one_hot, i, 4)
  EXPECT_ALL_FORMS(index_put, x, {i}, y, true)
  EXPECT_ALL_FORMS(scatter, x, 0, i, y)
  EXPECT_ALL_FORMS(scatter, x, 0, i, 5)
  EXPECT_ALL_FORMS(scatter, x, 0, i, y, "multiply")
  EXPECT_ALL_FORMS(scatter, x, 0, i, 5, "multiply")
  EXPECT_ALL_FORMS(scatter_add, x, 0, i, y)
  EXPECT_ALL_FORMS(scatter_reduce, x, 0, i, y, "amin", false)
  EXPECT_ALL_FORMS(put, x, i, y, true)
  EXPECT_ALL_FORMS(masked_scatter, x, x < i.sum() + 1, y)
  EXPECT_ALL_FORMS(index_add, x, 0, i, y, 3)
  EXPECT_ALL_FORMS(index_copy, x, 0, i, y)
  EXPECT_ALL_FORMS(index_fill, x, 0, i, 5)
  EXPECT_ALL_FORMS(index_fill, x, 0, i, y[0])
  EXPECT_ALL_FORMS(index_reduce, x, 0, i, y, "prod", false)
  EXPECT_DROP_IN(repeat_interleave, i, std::optional<int64_t>{2})
  EXPECT_TRUE(same(atguard::repeat_interleave(y, 2), y.repeat_interleave(2)));
  EXPECT_DROP_IN(repeat_interleave, y, i, 0, 2)
  EXPECT_WITH_OUT(segment_reduce, x, "sum", {}, {}, i.sum().view(1).repeat(2))
  EXPECT_WITH_OUT(max_unpool2d, y.view({1, 1, 2}), i.view({1, 1, 2}), {2, 4})
  EXPECT_WITH_OUT(max_unpool3d, y.view({1, 1, 1, 2}), i.view({1, 1, 1, 2}), {2, 2, 4}, {2, 2, 2},
                  {0, 0, 0})
}

TEST_P(DropIn, Losses) {
  const Tensor good = longs({2, 0});
  const Tensor bad = longs({2, 50});
  const Tensor x = at::rand({2, 4}, device);
  const Tensor weight = at::rand({4}, device);
  EXPECT_WITH_OUT(nll_loss, x, i, weight, at::Reduction::Sum, 0)
  EXPECT_WITH_OUT(nll_loss2d, x.view({2, 4, 1, 1}), i.view({2, 1, 1}), {}, at::Reduction::None)
  EXPECT_DROP_IN(nll_loss_nd, x.view({2, 4, 1}), i.view({2, 1}), std::nullopt)
  EXPECT_DROP_IN(cross_entropy_loss, x, i, weight, at::Reduction::Mean, -100, 0.1)
  EXPECT_DROP_IN(binary_cross_entropy, x.select(1, 0), i / 2)
  EXPECT_FORM(at::binary_cross_entropy(x[0], x[1] * i[1]), binary_cross_entropy_out, x[0].clone(),
              x[0], x[1] * i[1])
  EXPECT_WITH_OUT(multi_margin_loss, x, i, 2, 0.5, weight)
  EXPECT_WITH_OUT(multilabel_margin_loss, x[0], i.repeat(2))
  EXPECT_DROP_IN(ctc_loss, x.view({2, 1, 4}), i.view({1, 2}), longs({2}), longs({2}), 3)
}

TEST_P(DropIn, Sampling) {
  const Tensor good = floats({0.5, 0.25});
  const Tensor bad = floats({0.5, -1});
  EXPECT_WITH_OUT(multinomial, i, 5, true)
  EXPECT_WITH_OUT(bernoulli, i)
  EXPECT_WITH_OUT(poisson, i)
  EXPECT_WITH_OUT(normal, 3.0, i)
  EXPECT_WITH_OUT(normal, good, i)
  EXPECT_FORM(good.clone().bernoulli_(i), bernoulli_, good.clone(), i)
  EXPECT_THAT(caught<ValueError>([&] { atguard::_assert_async(good[0] > 1, "too small"); }).msg(),
              HasSubstr("too small"));
}

TEST(DropInOnCpu, SparseConstructorsAndPivots) {
  const Tensor good = at::tensor({1L, 0L});
  const Tensor bad = at::tensor({1L, 50L});
  const Tensor starts = at::arange(3);
  const Tensor values = at::rand({2});
  const Tensor matrix = at::rand({2, 2}).triu() + at::eye(2);
  EXPECT_DROP_IN(sparse_coo_tensor, i.view({1, 2}), values, {2})
  EXPECT_DROP_IN(sparse_csr_tensor, starts, i, values, {2, 2}, at::kFloat)
  EXPECT_DROP_IN(sparse_csc_tensor, starts, i, values, {2, 2}, at::kFloat)
  EXPECT_DROP_IN(sparse_bsr_tensor, starts, i, values.view({2, 1, 1}), {2, 2}, at::kFloat)
  EXPECT_DROP_IN(sparse_bsc_tensor, starts, i, values.view({2, 1, 1}), {2, 2}, at::kFloat)
  EXPECT_DROP_IN(sparse_compressed_tensor, starts, i, values, {2, 2},
                 at::dtype(at::kFloat).layout(at::kSparseCsr))
  EXPECT_WITH_OUT(linalg_lu_solve, matrix, (i + 1).to(at::kInt), matrix, false)
  EXPECT_WITH_OUT(linalg_ldl_solve, matrix, (i + 1).to(at::kInt), matrix)
}

TEST_P(DropIn, SubscriptsMeanWhatTheyDoInATen) {
  const Tensor x = at::rand({3, 4, 5}, device);
  const Tensor i = longs({1, -1});
  EXPECT_TRUE(same(atguard::index(x, {1, Slice(1, None), i}), x.index({1, Slice(1, None), i})));
  EXPECT_TRUE(same(atguard::index(x, {None, "...", i}), x.index({None, "...", i})));
  EXPECT_TRUE(same(atguard::index(x, {TensorIndex(None), i}), x.index({None, i})));
  EXPECT_TRUE(same(atguard::index(x, {std::optional<Tensor>{}, i}), at::index(x, {None, i})));
  EXPECT_TRUE(
      same(atguard::index_put(x, {None, i}, x[0][0]), at::index_put(x, {None, i}, x[0][0])));
  EXPECT_TRUE(same(atguard::index_put_(x.clone(), {None, i}, x[0][0], /*accumulate=*/true),
                   at::index_put(x, {None, i}, x[0][0], /*accumulate=*/true)));
  EXPECT_TRUE(same(atguard::index_put_(x.clone(), {TensorIndex(None), i}, 1),
                   x.clone().index_put_({None, i}, 1)));
  const Tensor row = x[0][0].view({1, 1, 1, 1, 5});
  EXPECT_TRUE(same(atguard::index_put_(x.clone(), {i}, row), x.clone().index_put_({i}, row)));
  EXPECT_TRUE(same(atguard::index(x, {i[0] > 0, i}), x.index({i[0] > 0, i})));
  EXPECT_TRUE(same(atguard::index(x, {x > 0.5}), x.index({x > 0.5})));
  EXPECT_TRUE(same(atguard::index(x, {i.cpu()}), x.index({i})));
  EXPECT_TRUE(same(atguard::index(x, std::vector<TensorIndex>{2, i}), x.index({2, i})));
  EXPECT_TRUE(same(atguard::index_put(x, {Slice(), i}, x[0][0]),
                   x.clone().index_put_({Slice(), i}, x[0][0])));
  EXPECT_EQ(caught<IndexError>([&] { atguard::index(x, {1, i, longs({0, 5})}); }).argument(),
            "indices[2]");
  for (const Tensor& bad : {at::tensor({0L, 7L}).view({2, 1}), longs({0, 7}).view({2, 1})}) {
    const auto error = caught<IndexError>([&] { atguard::index_put_(x, {Ellipsis, bad}, 1); });
    EXPECT_EQ(error.argument(), "indices[1]");
    EXPECT_THAT(error.msg(), HasSubstr("index_put_: indices[1][1, 0] is 7"));
  }
  EXPECT_THROW(atguard::index_put_(x, {Slice(), i}, x[0][0], /*accumulate=*/true), c10::TypeError);
}

TEST_P(DropIn, AnEmptySelectionFollowsATen) {
  const Tensor hollow = at::ones({3, 0}, device);
  EXPECT_THAT(atguard::index(hollow, {longs({7})}).sizes(), ElementsAre(1, 0));
  EXPECT_THROW(atguard::index_select(hollow, 0, longs({7})), IndexError);
  EXPECT_THROW(atguard::gather(at::ones({0}, device), 0, longs({0})), IndexError);
}

TEST_P(DropIn, MalformedCallsGetATensOwnError) {
  const Tensor x = at::ones({3}, device);
  for (const auto& action : std::vector<std::function<void()>>{
           [&] { atguard::gather(x, 4, longs({0})); }, [&] { atguard::gather(x, 0, floats({0})); },
           [&] { atguard::index(x, {longs({0}), longs({0})}); },
           [&] { atguard::index_add_(x, 0, longs({0}), longs({1})); },
           [&] { atguard::scatter_(x, 0, longs({0, 1, 2}), x); },
           [&] { atguard::masked_scatter_(x, longs({0, 1}) > 0, x); }}) {
    EXPECT_THAT(caught<c10::Error>(action).msg(), Not(HasSubstr("atguard")));
  }
}

}  // namespace
}  // namespace atguard::test
