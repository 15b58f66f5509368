#include <ATen/core/Reduction.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/tensor.h>

#include "src/rules/legal.h"

namespace atguard::legal {
namespace {

void demand_classes(Demands& demands) {
  const Tensor& self = demands.call.tensor("self");
  if (self.dim() == 0) return;
  Limit limit = with_index_error(below(Meaning::Class, self.size(self.dim() == 1 ? 0 : 1)));
  limit.range.exempt = demands.call.number("ignore_index");
  limit.range.exempts = true;
  Check* check = demands.integers("target", limit);
  if (check != nullptr && !check->harmless && check->values.scalar_type() == at::kLong) {
    check->harmless = limit.range.exempt;
  }
}

template <int64_t kLowest>
void demand_margin_classes(Demands& demands) {
  const Tensor& self = demands.call.tensor("self");
  if (const Tensor* grad = demands.call.find("grad_output")) {
    const bool each = demands.call.number("reduction") == at::Reduction::None && grad->dim() > 0;
    if (!demands.numel("grad_output", each && self.dim() == 2 ? self.size(0) : 1, "self")) return;
  }
  const int64_t count = extent(self, -1);
  demands.integers("target", between(Meaning::Class, kLowest, count - 1, count));
}

Tensor lengths_in(const Arg& given) {
  return given.tensor != nullptr ? given.tensor->to(at::kLong)
                                 : at::tensor(given.other->toIntVector());
}

/// Holds each length to [0, most]. @returns the longest, or kAny if only a GPU knows it.
std::optional<int64_t> demand_lengths(Demands& demands, Name name, int64_t most) {
  const Tensor lengths = lengths_in(demands.call.arg(name));
  const int64_t batch = demands.call.tensor("log_probs").size(1);
  if (!demands.count(name, lengths.numel(), exactly(Meaning::Count, batch), "log_probs")) return {};
  if (!lengths.is_cpu()) return kAny;
  const Tensor values = lengths.contiguous();
  int64_t longest = 0;
  for (const int64_t length : std::span{static_cast<const int64_t*>(values.const_data_ptr()),
                                        static_cast<size_t>(batch)}) {
    if (!demands.count(name, length, between(Meaning::Amount, 0, most), name)) return {};
    longest = std::max(longest, length);
  }
  return longest;
}

/// Forward checks its lengths and its blank itself. Backward trusts them, and what forward saved.
bool demand_ctc_gradient(Demands& demands, const Tensor& log_probs, const Tensor& targets) {
  const int64_t frames = log_probs.size(0);
  const int64_t batch = log_probs.size(1);
  if (!demand_lengths(demands, "input_lengths", frames)) return false;
  const std::optional<int64_t> longest =
      demand_lengths(demands, "target_lengths", targets.size(-1));
  if (!longest) return false;
  if (targets.dim() == 1 && *longest != kAny) {
    const auto total = lengths_in(demands.call.arg("target_lengths")).sum().item<int64_t>();
    if (!demands.numel("targets", total, "target_lengths")) return false;
  }
  return demands.sizes("log_probs", {kAny, kAny, kAny}, "ctc_loss") &&
         demands.count("blank", demands.call.number("blank"),
                       below(Meaning::Class, log_probs.size(2)), "log_probs") &&
         (targets.dim() == 1 || demands.sizes("targets", {batch, kAny}, "log_probs")) &&
         demands.sizes("grad", {batch}, "log_probs") &&
         demands.sizes("neg_log_likelihood", {batch}, "log_probs") &&
         demands.sizes("log_alpha", {batch, frames, kAny}, "log_probs") &&
         demands.count("log_alpha", demands.call.tensor("log_alpha").size(2),
                       at_least(Meaning::Count, 2 * *longest + 1), "target_lengths");
}

void demand_ctc_labels(Demands& demands) {
  const Call& call = demands.call;
  const Tensor& log_probs = call.tensor("log_probs");
  const Tensor& targets = call.tensor("targets");
  if (log_probs.dim() < 3 || targets.dim() == 0) return;
  if (call.find("grad") != nullptr && !demand_ctc_gradient(demands, log_probs, targets)) return;
  if (log_probs.dim() > 3 || targets.dim() > 2) return;
  const Tensor lengths = lengths_in(call.arg("target_lengths"));
  const bool padded = targets.dim() == 2;
  if (padded && lengths.numel() != targets.size(0)) return;

  const Tensor ends = (padded ? lengths.reshape({-1, 1}) : lengths.sum())
                          .to(targets.device(), /*non_blocking=*/targets.is_cuda());
  const Tensor used = at::arange(targets.size(-1), ends.options()).lt(ends);
  demands.derived("targets", targets.mul(used), below(Meaning::Class, log_probs.size(2)),
                  "log_probs");
}

void demand_two_probabilities(Demands& demands) {
  if (demands.call.tensor("self").numel() == 0 || demands.call.tensor("target").numel() == 0)
    return;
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
