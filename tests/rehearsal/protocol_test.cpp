// The verdict protocol, with kernels that run late, out of step, or never.
#include <c10/core/StreamGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include "src/rehearsal/controls.h"
#include "tests/support/fixture.h"

namespace atguard::test {
namespace {

class RehearsalProtocol : public testing::Test {
 protected:
  void SetUp() override { rehearsal::hold_back(true); }
  void TearDown() override { rehearsal::hold_back(false); }

  static c10::Stream new_stream(c10::Device device = {c10::kCUDA, 0}) {
    return c10::impl::VirtualGuardImpl{c10::kCUDA}.getNewStream(device);
  }

  Guard guard{{.mode = Mode::Deferred}};
  Tensor table = at::tensor({1.F, 2.F}).cuda();
  Tensor good = at::tensor({1L}).cuda();
  Tensor bad = at::tensor({5L}).cuda();
};

TEST_F(RehearsalProtocol, AnOwnKernelIsQueuedBeforeTheOneWait) {
  const Guard immediate;
  const c10::StreamGuard side{new_stream()};
  const int64_t before = waits();
  const Tensor result = table.take(good);
  EXPECT_EQ(waits(), before + 1);
  EXPECT_EQ(rehearsal::queued_kernels(side.current_stream()), 1);
  EXPECT_EQ(result.item<float>(), 2);
}

TEST_F(RehearsalProtocol, AFailureDoesNotCancelAKernelThatIsStillQueued) {
  const Guard immediate;
  const Tensor first = table.take(good);
  EXPECT_THROW(table.take(bad), IndexError);
  const Tensor last = table.take(good);
  EXPECT_EQ((first + last).item<float>(), 4);
}

TEST_F(RehearsalProtocol, TheIndexIsFreedBeforeAnyKernelRuns) {
  const c10::StreamGuard side{new_stream()};
  table.take(std::exchange(bad, {}));
  EXPECT_GE(rehearsal::queued_kernels(side.current_stream()), 2);
  EXPECT_EQ(caught<IndexError>(check).value(), 5);
}

TEST_F(RehearsalProtocol, StreamsInterleaveInEveryOrder) {
  const std::array streams{new_stream(), new_stream()};
  for (unsigned order = 0; order < 64; ++order) {
    std::array<Tensor, 2> results;
    for (const int k : {0, 1}) {
      const c10::StreamGuard side{streams[k]};
      results[k] = table.take(k == 0 ? bad : good);
    }
    for (int turn = 0; turn < 6; ++turn) rehearsal::step(streams[order >> turn & 1]);
    ASSERT_EQ(caught<IndexError>(check).later_errors(), 0);
    synchronize(at::kCUDA);
    ASSERT_EQ(results[0].item<float>(), 0);
    ASSERT_EQ(results[1].item<float>(), 2);
  }
}

TEST_F(RehearsalProtocol, ErrorsOfTwoGpusComeInTheOrderOfTheirCalls) {
  const Tensor other_table = table.to(c10::Device{"cuda:1"});
  const Tensor other_bad = (bad + 1).to(other_table.device());
  other_table.take(other_bad);
  table.take(bad).cpu();
  const auto error = caught<IndexError>(check);
  EXPECT_EQ(error.value(), 6);
  EXPECT_EQ(error.later_errors(), 1);
}

TEST_F(RehearsalProtocol, WhenSlotsRunOutTheHostWaitsAndLosesNothing) {
  const int64_t before = waits();
  for (int call = 0; call < 3000; ++call) table.take(call % 1000 == 999 ? bad : good);
  EXPECT_GT(waits(), before);
  EXPECT_EQ(caught<IndexError>(check).later_errors(), 2);
}

TEST_F(RehearsalProtocol, ADeadStreamThrowsAndKeepsEarlierErrors) {
  const c10::Stream stream = new_stream();
  {
    const c10::StreamGuard side{stream};
    table.take(bad).cpu();
    table.take(good);
    rehearsal::set_dead(stream, true);
    EXPECT_THROW(table.take(good), c10::Error);
    EXPECT_EQ(cuda_status().state, CudaState::ContextKilled);
  }
  EXPECT_THAT(caught<IndexError>(check).msg(), HasSubstr("a stream died"));
  EXPECT_NO_THROW(check());
  rehearsal::set_dead(stream, false);
}

TEST_F(RehearsalProtocol, IndicesOnTheHostAreScannedThere) {
  const auto waits_in_a_read = [&] {
    const int64_t before = waits();
    table.index({at::tensor({1L})});
    return waits() - before;
  };
  const Guard immediate;
  EXPECT_THROW(table.index({at::tensor({5L})}), IndexError);
  // The one wait is ATen's, for its upload of the index.
  EXPECT_EQ(waits_in_a_read(), 1);
}

}  // namespace
}  // namespace atguard::test
