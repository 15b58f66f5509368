#include "src/plan/writes.h"

#include <ATen/Context.h>

#include "src/plan/reductions.h"
#include "src/plan/stock_paths.h"
#include "src/plan/target.h"

namespace atguard {
namespace {

bool plan_write(const Call& call, const Checks& checks, Job& job, WriteForm form,
                const Tensor& source) {
  return line_up_write(call, checks, job, form, Action::Write, &source) && open_target(checks, job);
}

template <class MakePattern>
bool plan_fill(const Call& call, const Checks& checks, Job& job, WriteForm form,
               MakePattern pattern) {
  if (!line_up_write(call, checks, job, form, Action::FillTable, nullptr)) return false;
  job.plan.pattern = pattern();
  return open_target(checks, job);
}

bool plan_fill_with_value(const Call& call, const Checks& checks, Job& job, WriteForm form) {
  const at::Scalar* value = call.arg("value").scalar;
  return value != nullptr && !value->isComplex() && plan_fill(call, checks, job, form, [&] {
           return pattern_of(*value, checks.front().table->scalar_type());
         });
}

bool is_long_vector(const Tensor& index) {
  return index.dim() == 1 && index.scalar_type() == at::kLong;
}

}  // namespace

bool plan_index_put(const Call& call, const Checks& checks, Job& job) {
  const Tensor& self = call.tensor("self");
  const Tensor& values = call.tensor("values");
  // On a GPU ATen sorts the indices, so its sums are deterministic. Atomics are not.
  if (call.number("accumulate") != 0) {
    return self.is_cpu() && plan_running_sum(call, checks, job, kPutForm, values);
  }
  if (values.dim() == 0 && values.is_cpu() && values.dtype() == self.dtype()) {
    return plan_fill(call, checks, job, kPutForm,
                     [&] { return pattern_of(values.const_data_ptr(), values.element_size()); });
  }
  return plan_write(call, checks, job, kPutForm, values);
}

bool plan_scatter(const Call& call, const Checks& checks, Job& job) {
  if (call.position("reduce") >= 0) return false;
  if (rounds_through_float(*checks.front().table)) job.nans = Nans::Anywhere;
  const Tensor* source = call.find("src");
  return source == nullptr ? plan_fill_with_value(call, checks, job, kScatterForm)
                           : plan_write(call, checks, job, kScatterForm, *source);
}

bool plan_index_copy(const Call& call, const Checks& checks, Job& job) {
  return is_long_vector(checks.front().values) &&
         plan_write(call, checks, job, kSliceForm, call.tensor("source"));
}

bool plan_index_fill(const Call& call, const Checks& checks, Job& job) {
  return is_long_vector(checks.front().values) && plan_fill_with_value(call, checks, job, kPutForm);
}

bool plan_put(const Call& call, const Checks& checks, Job& job) {
  // In deterministic mode ATen raises or warns, and must get the chance to.
  if (checks.front().values.scalar_type() != at::kLong ||
      at::globalContext().deterministicAlgorithms()) {
    return false;
  }
  const Tensor& source = call.tensor("source");
  return call.number("accumulate") != 0 ? plan_running_sum(call, checks, job, kFlatForm, source)
                                        : plan_write(call, checks, job, kFlatForm, source);
}

}  // namespace atguard
