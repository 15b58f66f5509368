// The parameters of random draws, and assertions.
#include "src/rules/legal.h"

namespace atguard::legal {
namespace {

void demand_weights(Demands& demands) {
  const Tensor& self = demands.call.tensor("self");
  if (!self.is_floating_point() || self.element_size() == 1) return;
  demands.floats("self", self, Meaning::Weight, {.without_top = true});
  if (demands.checks.empty() || self.dim() == 0) return;
  // On this path CUDA's kernel divides by the sum, in the input's own dtype, and asserts if that
  // has overflowed.
  const bool normalizes = self.is_cuda() && demands.call.number("replacement") != 0 &&
                          demands.call.number("num_samples") > 1;
  demands.floats("self", self.sum(-1), Meaning::WeightSum,
                 {.without_zero = true, .without_top = normalizes});
}

void demand_probability(Demands& demands) {
  const Name name = demands.call.position("p") < 0 ? Name{"self"} : Name{"p"};
  if (demands.call.tensor("self").numel() == 0) return;
  demands.floats(name, demands.call.tensor(name), Meaning::Probability, {.top = 1});
}

void demand_rate(Demands& demands) {
  demands.floats("self", demands.call.tensor("self"), Meaning::Amount);
}

void demand_deviation(Demands& demands) {
  demands.floats("std", demands.call.tensor("std"), Meaning::Amount);
}

void demand_assertion(Demands& demands) {
  const Tensor& self = demands.call.tensor("self");
  if (self.numel() != 1 || (self.is_cpu() && self.is_nonzero())) return;
  const Tensor holds = self.scalar_type() == at::kBool ? self : self.ne(0);
  Check* check = demands.derived("self", holds, between(Meaning::Assertion, 1, 255));
  check->harmless = 1;
  if (const c10::IValue* words = demands.call.arg("assert_msg").other) {
    check->note = words->toStringView();
  }
}

}  // namespace

const Legal weights{demand_weights, "input finite and at least 0; each row's sum above 0"};
const Legal probability{demand_probability, "a tensor of probabilities in [0, 1]"};
const Legal rate{demand_rate, "input at least 0"};
const Legal deviation{demand_deviation, "a tensor std at least 0"};
const Legal assertion{demand_assertion, "input not zero"};

}  // namespace atguard::legal
