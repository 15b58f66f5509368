// Holds the table of mixes against LibTorch's real CUDA kernels, with no GPU: memory is simulated,
// and each kernel runs its checks on the host and then fails for want of a driver.
#include <atguard/atguard.h>
#include <gtest/gtest.h>

#include "src/rehearsal/install.h"
#include "tests/devices/mixes.h"

namespace atguard::test {
namespace {

std::string objection_to(const Mix& mix) {
  try {
    mix.run();
    return "";
  } catch (const c10::Error& error) {
    const bool driver = error.msg().find("driver") != std::string::npos ||
                        error.msg().find("CUDA error") != std::string::npos;
    return driver ? "" : error.msg();
  }
}

TEST(CudasOwnChecks, AgreeWithTheTableOfMixes) {
  if (access("/dev/nvidiactl", F_OK) == 0)
    GTEST_SKIP() << "a real GPU must not see simulated memory";
  rehearsal::install(rehearsal::Kernels::MemoryOnly);
  for (const Mix& mix : all_mixes()) {
    const std::string objection = objection_to(mix);
    EXPECT_EQ(!objection.empty(),
              mix.answer == Mix::Answer::Refuses || mix.answer == Mix::Answer::WantsCpu)
        << mix.text << '\n'
        << objection;
    if (mix.answer != Mix::Answer::Refuses) continue;
    const Guard guard;
    EXPECT_THROW(mix.run(), DeviceError) << mix.text;
  }
}

}  // namespace
}  // namespace atguard::test
