// ATen's real CUDA host code, with its kernels skipped, says what CUDA would return or refuse.
#include <c10/util/ScopeExit.h>

#include "src/rehearsal/controls.h"
#include "src/rehearsal/ops/silence.h"
#include "tests/devices/mixes.h"
#include "tests/support/fixture.h"
#include "tests/support/trials.h"

namespace atguard::test {
namespace {

[[nodiscard]] auto with_cudas_host_code() {
  rehearsal::atguard_rehearsal_set_oracle(true);
  return c10::make_scope_exit([] { rehearsal::atguard_rehearsal_set_oracle(false); });
}

/// Breaks a call in a way that the host can see.
void malform(Trial& trial, Dice& dice) {
  Tensor& victim = trial.source.defined() && dice.one_in(2) ? trial.source : trial.index;
  switch (dice.below(4)) {
    case 0:
      victim = victim.to(victim.is_floating_point() ? at::kShort : at::kFloat);
      break;
    case 1:
      victim = victim.unsqueeze(0);
      break;
    case 2:
      victim = victim.dim() == 0 ? victim.expand({2}) : at::cat({victim, victim});
      break;
    default:
      if (trial.table.dim() > 0 && trial.table.numel() > 0) {
        trial.table = trial.table.narrow(0, 0, 1).expand(trial.table.sizes());
      }
  }
}

std::string outcome(const Trial& trial, const Tensor& table) {
  try {
    const Tensor result = trial.run(table, trial.index, trial.source);
    return c10::str(result.device(), ' ', result.dtype(), result.sizes(), result.strides());
  } catch (const c10::Error& error) {
    return "refused: " + error.msg();
  }
}

TEST(RehearsalOracle, OwnKernelsGiveCudasDtypesStridesAndRefusals) {
  constexpr int kTrials = 4000;
  std::vector<std::pair<int, Trial>> trials;
  for (int seed = 0; seed < kTrials; ++seed) {
    Maker make{static_cast<uint64_t>(seed), {at::kCUDA, 0}, false};
    Trial trial = kFamilies[seed % kFamilies.size()](make);
    if (trial.size == 0 && trial.index.numel() > 0) continue;
    if (make.dice.one_in(4)) malform(trial, make.dice);
    trials.emplace_back(seed, std::move(trial));
  }

  const auto oracle = with_cudas_host_code();
  const rehearsal::Silence silence;
  int refusals = 0;
  for (const auto& [seed, trial] : trials) {
    const std::string stock = outcome(trial, trial.table);
    refusals += static_cast<int>(stock.starts_with("refused"));
    // The values mean nothing here, since kernels that convert an index are skipped too.
    const Guard guard{{.mode = Mode::Deferred}};
    EXPECT_EQ(outcome(trial, trial.table), stock) << "seed " << seed;
    try {
      check();
    } catch (const IndexError&) {  // NOLINT(bugprone-empty-catch)
    }
  }
  EXPECT_THAT(refusals, testing::AllOf(testing::Gt(kTrials / 20), testing::Lt(kTrials / 3)));
}

TEST(RehearsalOracle, CudaRefusesTheMixesThatTheTableSays) {
  const auto oracle = with_cudas_host_code();
  for (const Mix& mix : all_mixes()) {
    std::string objection;
    try {
      mix.run();
    } catch (const c10::Error& error) {
      // The call has passed its checks if it gets as far as cuBLAS or a kernel compiled on demand.
      if (error.msg().find("cannot be simulated") == std::string::npos) objection = error.msg();
    }
    EXPECT_EQ(objection.empty(), mix.answer == Mix::Answer::Accepts) << mix.text << '\n'
                                                                     << objection;
  }
}

}  // namespace
}  // namespace atguard::test
