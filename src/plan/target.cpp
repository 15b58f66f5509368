#include "src/plan/target.h"

#include <ATen/ExpandUtils.h>

#include <cstring>

#include "src/plan/gpu_choice.h"

namespace atguard {
namespace {

/// Sets those of the `strides`, which start as zeros, that the source has.
bool fit_source(const Tensor& source, at::IntArrayRef sizes, Fit fit, at::DimVector& strides) {
  const auto missing = static_cast<int64_t>(sizes.size()) - source.dim();
  if (missing < 0 || (missing > 0 && fit != Fit::Broadcasts)) return false;
  for (int64_t dim = 0; dim < source.dim(); ++dim) {
    const int64_t has = source.sizes()[dim];
    const int64_t needs = sizes[missing + dim];
    if (has == needs || (fit == Fit::AtLeast && has > needs)) {
      strides[missing + dim] = source.strides()[dim];
    } else if (fit != Fit::Broadcasts || has != 1) {
      return false;
    }
  }
  return true;
}

/// Duplicates along one dimension have one possible order. Across two, ATen's follows strides.
bool has_one_order(const Plan& plan) {
  return plan.action == Action::FillTable ||
         std::count(plan.table_strides.begin(), plan.table_strides.begin() + plan.rank, 0) <= 1;
}

/// Sets the job's result to `self`, to `out`, or on the CPU to room for a copy of `self`. A GPU's
/// copy waits until the plan is known to suit it.
bool choose_target(const Call& call, const Checks& checks, Job& job, CopyOrder order) {
  const Tensor& self = *checks.front().table;
  job.fresh = call.op.written.empty();
  if (call.op.in_place()) {
    job.result = self;
    return may_write(call, checks, self);
  }
  if (!self.is_cpu()) return job.fresh;
  if (!job.fresh) {
    job.result = call.tensor("out");
    job.initial = &self;
    return job.result.defined() && can_be_out(call, checks, job.result, self.sizes());
  }
  job.result = allocate(self.sizes(), self);
  if (order == CopyOrder::AsSelf && job.result.strides() != self.strides()) {
    job.result.unsafeGetTensorImpl()->set_sizes_and_strides(
        self.sizes(), self.is_non_overlapping_and_dense()
                          ? self.strides().vec()
                          : at::infer_dense_strides(self.sizes(), self.strides()));
  }
  return true;
}

bool address(Geometry& geometry, Addressing addressing) {
  if (addressing == Addressing::Subscripts) return geometry.subscripts();
  return addressing == Addressing::Elements ? geometry.elements() : geometry.flat();
}

}  // namespace

bool line_up_source(const Geometry& geometry, const Tensor& table, const Tensor& source, Fit fit,
                    Action action, Plan& plan) {
  if (source.dtype() != table.dtype() || source.device() != table.device()) return false;
  at::DimVector strides(geometry.sizes().size(), 0);
  if (!fit_source(source, geometry.sizes(), fit, strides) ||
      !geometry.lay_out(action, strides, plan))
    return false;
  plan.dense = readable(source);
  return true;
}

bool line_up_write(const Call& call, const Checks& checks, Job& job, WriteForm form, Action action,
                   const Tensor* source) {
  const Tensor& self = *checks.front().table;
  if (!plain_bytes(call, checks, self) || !choose_target(call, checks, job, form.copy))
    return false;
  const Tensor& table = job.result.defined() ? job.result : self;
  Geometry geometry{table, checks};
  if (!address(geometry, form.addressing)) return false;
  const bool lined_up =
      source != nullptr
          ? line_up_source(geometry, table, *source, form.fit, action, job.plan)
          : geometry.lay_out(action, at::DimVector(geometry.sizes().size(), 0), job.plan);
  // A GPU's choice depends on the table's alignment, and a copy's is no worse than that of `self`.
  job.plan.table = readable(table);
  return lined_up && (self.is_cpu() ? has_one_order(job.plan) : suits_gpu(job.plan));
}

bool open_target(const Checks& checks, Job& job) {
  const Tensor& self = *checks.front().table;
  if (job.fresh) {
    if (!job.result.defined()) job.result = allocate(self.sizes(), self);
    const bool alike = job.result.strides() == self.strides();
    if (!alike && !self.is_cpu()) return false;
    constexpr size_t kWorthThreads = 64 << 10;
    if (alike && self.is_cpu() && self.nbytes() < kWorthThreads) {
      std::memcpy(writable(job.result), readable(self), self.nbytes());
    } else {
      job.result.copy_(self);
    }
  }
  job.plan.table = writable(job.result);
  return true;
}

}  // namespace atguard
