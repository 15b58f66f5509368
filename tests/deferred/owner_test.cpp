// Who gets a deferred error, and when.
#include <thread>

#include "tests/support/fixture.h"

namespace atguard::test {
namespace {

ATGUARD_SUITE(Owner, all_devices());

TEST_P(Owner, AThreadWithNoDeferredGuardOfItsOwnIsCheckedAtOnce) {
  const Guard guard{{.mode = Mode::Deferred}};
  const Tensor table = floats({1});
  std::jthread{[&] {
    EXPECT_EQ(caught<IndexError>([&] { table.take(longs({2})); }).value(), 2);
    EXPECT_EQ(caught<IndexError>([&] { atguard::take(table, longs({3})); }).value(), 3);
  }}.join();
  EXPECT_NO_THROW(check());
}

TEST_P(Owner, AnotherThreadNeitherGetsNorClearsAnError) {
  const Guard guard{{.mode = Mode::Deferred}};
  floats({1}).take(longs({2}));
  std::jthread{[] {
    const Guard own{{.mode = Mode::Deferred}};
    EXPECT_NO_THROW(check());
  }}.join();
  EXPECT_EQ(caught<IndexError>(check).value(), 2);
}

TEST_P(Owner, BackwardFollowsTheThreadThatStartedIt) {
  const auto spoiled_loss = [&] {
    const Tensor ids = longs({0, 1});
    const Tensor loss = at::embedding(at::ones({4, 2}, device).requires_grad_(), ids).sum();
    ids.data().fill_(40);
    return loss;
  };
  const Guard guard{{.mode = Mode::Deferred}};
  const Tensor others = spoiled_loss();
  std::jthread{[&] { EXPECT_THROW(others.backward(), IndexError); }}.join();
  EXPECT_NO_THROW(check());
  spoiled_loss().backward();
  EXPECT_EQ(caught<IndexError>(check).op(), "embedding_backward");
}

TEST_P(Owner, ALoggedErrorIsPrintedOnceAndStillThrown) {
  testing::internal::CaptureStderr();
  {
    const Guard guard{{.mode = Mode::Deferred, .log_deferred = true}};
    floats({1}).take(longs({3})).cpu();
    floats({1}).take(longs({0}));
    EXPECT_EQ(caught<IndexError>(check).value(), 3);
    floats({1}).take(longs({4}));
  }
  const std::string log = testing::internal::GetCapturedStderr();
  for (const char* error : {"index[0] is 3", "index[0] is 4"}) {
    EXPECT_THAT(log, HasSubstr(error));
    EXPECT_EQ(log.find(error), log.rfind(error));
  }
}

TEST_P(Owner, AProgramThatDidNotAskNeverStepsOnARejectedBatch) {
  const Guard guard{{.mode = Mode::Deferred}};
  detail::throw_promptly(guard);
  const Tensor table = at::ones({4, 2}, device).requires_grad_();
  std::vector<int64_t> stepped;
  for (const int64_t id : {0, 9, 1, 8, 2}) {
    try {
      at::embedding(table, longs({id})).sum().backward();
      stepped.push_back(id);
    } catch (const IndexError& error) {
      EXPECT_EQ(error.value(), id);
    }
  }
  EXPECT_THAT(stepped, ElementsAre(0, 1, 2));
  EXPECT_THROW(table.take(longs({8})).item(), IndexError);
  EXPECT_THROW(table.take(longs({8})).cpu(), IndexError);
}

}  // namespace
}  // namespace atguard::test
