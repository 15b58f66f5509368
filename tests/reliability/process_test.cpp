#include <sys/wait.h>

#include <thread>

#include "tests/support/fixture.h"

namespace atguard::test {
namespace {

ATGUARD_SUITE(Process, all_devices());

/// What a data loader's worker does: CPU work only, under a Guard that is not its own.
[[noreturn]] void work_in_child() {
  alarm(20);
  check();
  const auto error = caught<IndexError>([] { at::ones({1}).take(at::tensor({4L})); });
  std::_Exit(error.value() == 4 ? 0 : 1);
}

TEST_P(Process, AChildStartsCleanWhileOtherThreadsAreBusy) {
  const Guard guard{{.mode = Mode::Deferred}};
  const Tensor table = floats({1});
  const Tensor bad = longs({2});
  table.take(bad);
  {
    const std::jthread busy{[&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        const Guard passing{{.mode = Mode::Deferred}};
        table.take(bad);
        EXPECT_THROW(check(), IndexError);
      }
    }};
    for (int worker = 0; worker < 5; ++worker) {
      const pid_t child = fork();
      if (child == 0) work_in_child();
      int status = -1;
      waitpid(child, &status, 0);
      EXPECT_EQ(status, 0);
    }
  }
  EXPECT_EQ(caught<IndexError>(check).value(), 2);
}

TEST_P(Process, AnErrorStillPendingAtExitFailsTheProcess) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto leave = [&] {
    const Guard guard{{.mode = Mode::Deferred}};
    floats({1}).take(longs({3}));
    std::exit(0);
  };
  EXPECT_EXIT(leave(), testing::ExitedWithCode(1), "never collected.*\n.*index\\[0\\] is 3");
}

}  // namespace
}  // namespace atguard::test
