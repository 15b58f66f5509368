#include <ATen/ops/arange.h>
#include <ATen/ops/tensor.h>

#include "src/rules/legal.h"

namespace atguard::legal {
namespace {

void demand_classes(Demands& demands) {
  const Tensor& self = demands.call.tensor("self");
  if (self.dim() == 0) return;
  Limit limit = below(Meaning::Class, self.size(self.dim() == 1 ? 0 : 1));
  limit.range.exempt = demands.call.number("ignore_index");
  limit.range.exempts = true;
  demands.integers("target", limit);
}

template <int64_t kLowest>
void demand_margin_classes(Demands& demands) {
  const int64_t count = extent(demands.call.tensor("self"), -1);
  demands.integers("target", between(Meaning::Class, kLowest, count - 1, count));
}

void demand_ctc_labels(Demands& demands) {
  const Call& call = demands.call;
  const Tensor& log_probs = call.tensor("log_probs");
  const Tensor& targets = call.tensor("targets");
  if (log_probs.dim() != 3 || targets.dim() < 1 || targets.dim() > 2) return;
  const Arg& given = call.arg("target_lengths");
  const Tensor lengths =
      given.tensor != nullptr ? *given.tensor : at::tensor(given.other->toIntVector());
  const bool padded = targets.dim() == 2;
  if (padded && lengths.numel() != targets.size(0)) return;

  const Tensor ends = (padded ? lengths.reshape({-1, 1}) : lengths.sum())
                          .to(targets.device(), /*non_blocking=*/targets.is_cuda());
  const Tensor used = at::arange(targets.size(-1), ends.options()).lt(ends);
  demands.derived("targets", targets.mul(used), below(Meaning::Class, log_probs.size(2)),
                  "log_probs");
}

void demand_two_probabilities(Demands& demands) {
  for (const Name name : {Name{"self"}, Name{"target"}}) {
    demands.floats(name, demands.call.tensor(name), Meaning::Probability, {.top = 1});
  }
}

}  // namespace

const Legal classes{demand_classes, "target in [0, classes), or ignore_index"};
const Legal margin_classes{demand_margin_classes<0>, "target in [0, classes)"};
const Legal multilabel_classes{demand_margin_classes<-1>, "target in [-1, classes)"};
const Legal ctc_labels{demand_ctc_labels, "targets in [0, classes), within each target's length"};
const Legal two_probabilities{demand_two_probabilities, "input and target in [0, 1]"};
// Hooking it shields the asserts inside from the _assert_async rule. Deferred mode would carry on
// past them, and cuDNN is not safe after that.
const Legal left_to_aten{[](Demands&) {}, "not checked: keeps its own asserts during capture"};

}  // namespace atguard::legal
