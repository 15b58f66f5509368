#include "src/plan/writes.h"

#include <ATen/Context.h>

#include <cstring>

#include "src/plan/geometry.h"
#include "src/plan/gpu_choice.h"

namespace atguard {
namespace {

/// How a source's shape must relate to the shape that the indices select.
enum class Fit : uint8_t { Exactly, Broadcasts, AtLeast };

std::optional<at::DimVector> source_strides(const Tensor& source, at::IntArrayRef sizes, Fit fit) {
  const auto missing = static_cast<int64_t>(sizes.size()) - source.dim();
  if (missing < 0 || (missing > 0 && fit != Fit::Broadcasts)) return std::nullopt;
  at::DimVector strides(sizes.size(), 0);
  for (int64_t dim = 0; dim < source.dim(); ++dim) {
    const int64_t has = source.sizes()[dim];
    const int64_t needs = sizes[missing + dim];
    if (has == needs || (fit == Fit::AtLeast && has > needs)) {
      strides[missing + dim] = source.strides()[dim];
    } else if (fit != Fit::Broadcasts || has != 1) {
      return std::nullopt;
    }
  }
  return strides;
}

/// Whether the own kernel gives what ATen's would, duplicate indices included.
bool matches_aten(const Plan& plan, const Tensor& table, Fit fit) {
  if (!table.is_cpu()) return suits_gpu(plan);
  if (plan.action == Action::FillTable) return true;
  // Only index_put rounds a 16-bit sum after every term, whatever the shapes.
  const bool rounds_alike = plan.dtype == at::kFloat || plan.dtype == at::kDouble ||
                            at::isIntegralType(plan.dtype, /*includeBool=*/false) ||
                            (plan.dtype == at::kBFloat16 && fit == Fit::Broadcasts);
  if (plan.action == Action::Add && !rounds_alike) return false;
  // Duplicates along one dimension have one possible order. Across two, ATen's follows strides.
  return std::count(plan.table_strides.begin(), plan.table_strides.begin() + plan.rank, 0) <= 1;
}

/// Chooses the tensor to write to: `self` in place, or a copy of it.
bool choose_target(const Call& call, const Checks& checks, Job& job) {
  const Tensor& self = *checks.front().table;
  job.fresh = call.op.written.empty();
  if (!job.fresh) {
    if (!call.op.in_place() || !may_write(call, checks, self)) return false;
    job.result = self;
  } else {
    job.result = allocate(self.sizes(), self);
    if (job.result.strides() != self.strides()) return false;
    constexpr size_t kWorthThreads = 64 << 10;
    if (self.is_cpu() && self.nbytes() < kWorthThreads) {
      std::memcpy(writable(job.result), readable(self), self.nbytes());
    } else {
      job.result.copy_(self);
    }
  }
  job.plan.table = writable(job.result);
  return true;
}

bool line_up_source(const Geometry& geometry, const Tensor& table, const Tensor& source, Fit fit,
                    Action action, Plan& plan) {
  if (source.dtype() != table.dtype() || source.device() != table.device()) return false;
  const auto strides = source_strides(source, geometry.sizes(), fit);
  if (!strides || !geometry.lay_out(action, *strides, plan)) return false;
  plan.dense = readable(source);
  return matches_aten(plan, table, fit);
}

template <class Shape>
bool plan_write(const Call& call, const Checks& checks, Job& job, Shape shape, const Tensor& source,
                Fit fit, Action action) {
  const Tensor& self = *checks.front().table;
  Geometry geometry{self, checks};
  return plain_bytes(call, checks, self) && shape(geometry) &&
         line_up_source(geometry, self, source, fit, action, job.plan) &&
         choose_target(call, checks, job);
}

template <class Shape, class MakePattern>
bool plan_fill(const Call& call, const Checks& checks, Job& job, Shape shape, MakePattern pattern) {
  const Tensor& self = *checks.front().table;
  Geometry geometry{self, checks};
  if (!plain_bytes(call, checks, self) || !shape(geometry) ||
      !geometry.lay_out(Action::FillTable, at::DimVector(geometry.sizes().size(), 0), job.plan) ||
      !matches_aten(job.plan, self, Fit::Broadcasts)) {
    return false;
  }
  job.plan.pattern = pattern();
  return choose_target(call, checks, job);
}

template <class Shape>
bool plan_fill_with_value(const Call& call, const Checks& checks, Job& job, Shape shape) {
  const at::Scalar* value = call.arg("value").scalar;
  return value != nullptr && !value->isComplex() && plan_fill(call, checks, job, shape, [&] {
           return pattern_of(*value, checks.front().table->scalar_type());
         });
}

constexpr auto by_subscripts = [](Geometry& geometry) { return geometry.subscripts(); };
constexpr auto by_elements = [](Geometry& geometry) { return geometry.elements(); };

bool is_long_vector(const Tensor& index) {
  return index.dim() == 1 && index.scalar_type() == at::kLong;
}

}  // namespace

bool plan_index_put(const Call& call, const Checks& checks, Job& job) {
  const Tensor& self = call.tensor("self");
  const Tensor& values = call.tensor("values");
  const bool accumulate = call.number("accumulate") != 0;
  // On a GPU ATen sorts the indices, so its sums are deterministic. Atomics are not.
  if (accumulate && !self.is_cpu()) return false;
  if (!accumulate && values.dim() == 0 && values.is_cpu() && values.dtype() == self.dtype()) {
    return plan_fill(call, checks, job, by_subscripts,
                     [&] { return pattern_of(values.const_data_ptr(), values.element_size()); });
  }
  return plan_write(call, checks, job, by_subscripts, values, Fit::Broadcasts,
                    accumulate ? Action::Add : Action::Write);
}

bool plan_scatter(const Call& call, const Checks& checks, Job& job) {
  if (call.position("reduce") >= 0) return false;
  const Tensor* source = call.find("src");
  return source == nullptr
             ? plan_fill_with_value(call, checks, job, by_elements)
             : plan_write(call, checks, job, by_elements, *source, Fit::AtLeast, Action::Write);
}

bool plan_scatter_add(const Call& call, const Checks& checks, Job& job) {
  return plan_write(call, checks, job, by_elements, call.tensor("src"), Fit::AtLeast, Action::Add);
}

bool plan_index_add(const Call& call, const Checks& checks, Job& job) {
  const at::Scalar& alpha = *call.arg("alpha").scalar;
  return checks.front().values.dim() == 1 && alpha.isIntegral(false) && alpha.equal(1) &&
         plan_write(call, checks, job, by_subscripts, call.tensor("source"), Fit::Exactly,
                    Action::Add);
}

bool plan_index_copy(const Call& call, const Checks& checks, Job& job) {
  return is_long_vector(checks.front().values) &&
         plan_write(call, checks, job, by_subscripts, call.tensor("source"), Fit::Exactly,
                    Action::Write);
}

bool plan_index_fill(const Call& call, const Checks& checks, Job& job) {
  return is_long_vector(checks.front().values) &&
         plan_fill_with_value(call, checks, job, by_subscripts);
}

bool plan_put(const Call& call, const Checks& checks, Job& job) {
  // In deterministic mode ATen raises or warns, and must get the chance to.
  return checks.front().values.scalar_type() == at::kLong &&
         !at::globalContext().deterministicAlgorithms() &&
         plan_write(
             call, checks, job, [](Geometry& geometry) { return geometry.flat(); },
             call.tensor("source"), Fit::Exactly,
             call.number("accumulate") != 0 ? Action::Add : Action::Write);
}

bool plan_embedding_backward(const Call& call, const Checks& checks, Job& job) {
  const Tensor* grad = call.find("grad_output");
  const int64_t rows = call.number("num_weights");
  if (grad == nullptr || !grad->is_cpu() || grad->dim() == 0 || rows <= 0 ||
      !call.op.written.empty() || call.number("padding_idx") >= 0 ||
      call.number("scale_grad_by_freq") != 0) {
    return false;
  }
  job.fresh = true;
  job.result = allocate({rows, grad->size(-1)}, *grad);
  Geometry geometry{job.result, checks};
  if (!plain_bytes(call, checks, job.result) || !geometry.subscripts() ||
      !line_up_source(geometry, job.result, *grad, Fit::Exactly, Action::Add, job.plan)) {
    return false;
  }
  job.plan.table = writable(job.result.zero_());
  return true;
}

}  // namespace atguard
