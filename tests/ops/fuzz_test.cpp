// Every rule against stock ATen, on calls that are nearly valid.
// ATGUARD_FUZZ_ROUNDS makes the search longer, and --gtest_random_seed starts it elsewhere.
#include "tests/ops/isolated.h"
#include "tests/ops/mutations.h"
#include "tests/support/fixture.h"

namespace atguard::test::fuzz {
namespace {

enum class End : uint8_t { Skipped, Crashed, Passed, Refused, Failed };

struct Outcome {
  End end;
  bool legal;
  bool index_error;
  bool value_error;
  char story[160];
  char text[200];
};

struct Quiet : c10::WarningHandler {
  void process(const c10::Warning& /*warning*/) override {}
};

template <class Error>
bool is_caught_as() {
  try {
    throw;
  } catch (const Error&) {
    return true;
  } catch (...) {
    return false;
  }
}

/// A sparse tensor's indices do their harm in the kernels that get it next.
void use(const c10::IValue& result) {
  if (!result.isTensor() || result.toTensor().layout() == at::kStrided) return;
  const Tensor& sparse = result.toTensor();
  try {
    sparse.to_dense();
    sparse.mm(at::ones({sparse.size(-1), 2}));
  } catch (const c10::Error&) {  // NOLINT(bugprone-empty-catch): only a crash counts.
  }
}

void run(const Overload& op, uint64_t seed, bool guarded, Outcome& outcome) {
  Quiet quiet;
  const c10::WarningUtils::WarningHandlerGuard silenced{&quiet};
  FencedAllocator::at_end = seed % 4 != 0;
  outcome.end = End::Crashed;
  const Mutant call{op, seed};
  outcome.legal = call.legal;
  call.story.copy(outcome.story, sizeof(outcome.story) - 1);
  try {
    // Unlike a Guard, this spares each new child the search for the caller's line.
    std::optional<detail::Scope> checks;
    if (guarded) checks.emplace(Site::current());
    for (const c10::IValue& result : op.call(call.stack)) use(result);
    outcome.end = End::Passed;
  } catch (const std::exception& error) {
    const bool ours = is_caught_as<IndexError>() || is_caught_as<ValueError>();
    outcome.index_error = is_caught_as<c10::IndexError>();
    outcome.value_error = is_caught_as<c10::ValueError>();
    const std::string_view text = error.what();
    text.substr(0, text.find('\n')).copy(outcome.text, sizeof(outcome.text) - 1);
    outcome.end = ours ? End::Refused : End::Failed;
  }
}

/// The rows for which ATen's CPU kernel checks all that the op table demands.
bool stock_is_strict(const std::string& row) {
  static const std::set<std::string> kRows{
      "index",         "index_select",   "gather",           "take",
      "embedding",     "index_put",      "scatter",          "scatter_add",
      "one_hot",       "scatter_reduce", "index_copy",       "index_fill",
      "put",           "poisson",        "masked_scatter",   "multinomial",
      "bernoulli",     "normal",         "_assert_async",    "binary_cross_entropy",
      "cross_entropy", "nll_loss",       "multi_margin_loss"};
  return kRows.contains(row);
}

const char* fault_of(const Overload& op, const Outcome& ours, const Outcome& stock) {
  if (ours.end == End::Crashed) return "crashes";
  if (stock.end == End::Failed) {
    if (ours.end == End::Passed) return "passes what stock stops";
    if (ours.end == End::Refused &&
        ((stock.index_error && !ours.index_error) || (stock.value_error && !ours.value_error))) {
      return "escapes the handler of stock's error";
    }
  }
  if (ours.end == End::Failed && stock.end == End::Passed) return "fails where stock does not";
  if (ours.end == End::Refused && stock.end == End::Passed && stock_is_strict(op.row)) {
    return "refuses what stock has checked";
  }
  return ours.end == End::Refused && stock.end == End::Passed && ours.legal ? "refuses a legal call"
                                                                            : nullptr;
}

TEST(Fuzz, NoRuleLetsACrashThroughOrRefusesALegalCall) {
  const char* asked = std::getenv("ATGUARD_FUZZ_ROUNDS");
  const size_t rounds = asked == nullptr ? 30 : std::stoul(asked);
  const uint64_t first_seed = uint64_t{1'000'000} * GTEST_FLAG_GET(random_seed);
  std::vector<Overload> ops = all_overloads();
  std::erase_if(ops, [](const Overload& op) { return !op.sample->runs; });
  const auto op_of = [&](size_t call) -> const Overload& { return ops[call / rounds]; };

  const auto outcomes =
      isolated<Outcome>(2 * rounds * ops.size(), [&](size_t step, std::span<Outcome> all) {
        const bool guarded = step % 2 == 0;
        const Overload& op = op_of(step / 2);
        const bool may_crash =
            !guarded && all[step - 1].end == End::Refused && !stock_is_strict(op.row);
        // Such a call costs a new child, and tells only the type of stock's error.
        if (may_crash && !all[step - 1].legal && step / 2 % 5 != 0) return true;
        run(op, first_seed + step / 2, guarded, all[step]);
        return !may_crash;
      });

  std::set<std::string> passed;
  std::set<std::string> refused;
  for (size_t call = 0; 2 * call < outcomes.size(); ++call) {
    const Outcome& ours = outcomes[2 * call];
    const Outcome& stock = outcomes[2 * call + 1];
    if (ours.end == End::Passed) passed.insert(op_of(call).row);
    if (ours.end == End::Refused) refused.insert(op_of(call).row);
    if (const char* fault = fault_of(op_of(call), ours, stock)) {
      ADD_FAILURE() << op_of(call).name() << ' ' << fault << ": " << ours.story
                    << "\n  ours: " << ours.text << "\n  stock: " << stock.text;
    }
  }
  // The mutations fall on both sides of the rules.
  EXPECT_GT(passed.size(), 40);
  EXPECT_GT(refused.size(), 40);
}

}  // namespace
}  // namespace atguard::test::fuzz
