#include "src/checked/trust.h"

#include <algorithm>

namespace atguard {
namespace {

constinit thread_local Trust* innermost = nullptr;

uint32_t version_of(const Tensor& tensor) {
  const c10::VariableVersion& counter = tensor.unsafeGetTensorImpl()->version_counter();
  return tensor.is_inference() ? 0 : counter.current_version();
}

/// The size and stride of each dimension that leads to other elements.
at::DimVector steps_of(const Tensor& tensor) {
  at::DimVector steps;
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
    if (tensor.size(dim) > 1 && tensor.stride(dim) != 0) {
      steps.append({tensor.size(dim), tensor.stride(dim)});
    }
  }
  return steps;
}

/// Whether each element of `part` is one of `whole`.
bool lies_within(const Tensor& part, const Tensor& whole) {
  if (!part.is_alias_of(whole) || part.dtype() != whole.dtype()) return false;
  const int64_t first = part.storage_offset() - whole.storage_offset();
  if (first == 0 && steps_of(part) == steps_of(whole)) return true;
  int64_t last = first;
  for (int64_t dim = 0; dim < part.dim(); ++dim) last += (part.size(dim) - 1) * part.stride(dim);
  return whole.is_non_overlapping_and_dense() && first >= 0 && last < whole.numel();
}

bool implies(const kernels::Range& known, const kernels::Range& wanted) {
  return known.low >= wanted.low && known.high <= wanted.high &&
         (!known.exempts || !wanted.refuses(known.exempt));
}

}  // namespace

Trust::Trust(const Call& call) : call_(call), outer_(std::exchange(innermost, this)) {}

Trust::~Trust() { innermost = outer_; }

void Trust::add(const Tensor& values, const Limit& limit) {
  innermost->trusted_.push_back({values, limit, version_of(values)});
}

bool Trust::covers(const Check& check) {
  const Trust* outer = innermost->outer_;
  if (outer == nullptr) return false;
  // An assertion in a backend's kernel is that kernel's own form of the op's rule.
  if (check.limit.meaning == Meaning::Assertion) return !outer->call_.next.empty();

  const auto vouches = [&](const Trusted& trusted) {
    const bool ordered =
        check.limit.order == Order::Any ||
        (check.limit.order == trusted.limit.order && check.values.is_same(trusted.values));
    return ordered && implies(trusted.limit.range, check.limit.range) &&
           trusted.version == version_of(trusted.values) &&
           lies_within(check.values, trusted.values);
  };
  for (; outer != nullptr; outer = outer->outer_) {
    if (std::ranges::any_of(outer->trusted_, vouches)) return true;
  }
  return false;
}

}  // namespace atguard
