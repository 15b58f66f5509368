#include "tests/devices/mixes.h"
#include <torch/cuda.h>

#include "tests/support/fixture.h"

namespace atguard::test {
namespace {

ATGUARD_SUITE(Mixes, gpus());

TEST_P(Mixes, AreJudgedAsCudaJudgesThemAndExplainedUnderAGuard) {
  for (const Mix& mix : all_mixes()) {
    if (mix.needs_two_gpus && torch::cuda::device_count() < 2) continue;
    SCOPED_TRACE(mix.text);
    if (mix.answer == Mix::Answer::Accepts) {
      EXPECT_NO_THROW(mix.run());
      const Guard guard;
      EXPECT_NO_THROW(mix.run());
      continue;
    }
    EXPECT_THROW(mix.run(), c10::Error);
    if (mix.answer == Mix::Answer::WantsCpu) continue;
    const Guard guard;
    EXPECT_THROW(mix.run(), DeviceError);
  }
}

}  // namespace
}  // namespace atguard::test
