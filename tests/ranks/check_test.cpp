// Each test forks, and so needs a process of its own, which CTest gives it.
#include <atguard/distributed.h>

#include "examples/ranks.h"
#include "tests/support/fixture.h"

namespace atguard::test {
namespace {

using Group = c10::intrusive_ptr<c10d::Backend>;

void expect_on_both_ranks(const std::function<void(const Group&)>& body) {
  EXPECT_TRUE(on_two_ranks([&](const Group& group) {
    const Guard guard{{.mode = Mode::Deferred}};
    body(group);
    check(group);
    return !testing::Test::HasFailure();
  }));
}

TEST(Ranks, OneRanksErrorIsThrownOnAllWithItsFields) {
  expect_on_both_ranks([](const Group& group) {
    check(group);
    at::cross_entropy_loss(at::zeros({2, 3}), at::tensor({0L, 7L * group->getRank()}));
    const auto error = caught<IndexError>([&] { check(group); });
    EXPECT_EQ(error.rank(), 1);
    EXPECT_EQ(error.op(), "cross_entropy");
    EXPECT_EQ(error.value(), 7);
    EXPECT_THAT(error.position(), ElementsAre(1));
    EXPECT_THAT(error.msg(), HasSubstr("on rank 1"));
  });
}

TEST(Ranks, TheLowestRankSetsTheTypeAndTheOthersAreListed) {
  expect_on_both_ranks([](const Group& group) {
    group->getRank() == 0 ? at::bernoulli(at::tensor({1.5F}))
                          : at::ones({1}).take(at::tensor({9L}));
    const auto error = caught<ValueError>([&] { check(group); });
    EXPECT_EQ(error.value(), 1.5);
    EXPECT_EQ(error.later_errors(), 1);
    EXPECT_THAT(error.msg(), testing::ContainsRegex("on rank 0\n  and on rank 1, take: .* is 9"));
  });
}

TEST(Ranks, AProcessGroupWorksAsItsBackendDoes) {
  expect_on_both_ranks([](const Group& backend) {
    constexpr auto kGloo = c10d::ProcessGroup::BackendType::GLOO;
    const auto group = c10::make_intrusive<c10d::ProcessGroup>(backend->getRank(), 2);
    group->setDefaultBackend(kGloo);
    group->setBackend(c10::kCPU, kGloo, backend);
    at::ones({1}).take(at::tensor({int64_t{group->getRank()}}));
    EXPECT_EQ(caught<IndexError>([&] { check(group); }).rank(), 1);
  });
}

}  // namespace
}  // namespace atguard::test
