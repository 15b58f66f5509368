#include "src/plan/reads.h"

#include "src/plan/geometry.h"
#include "src/plan/gpu_choice.h"

namespace atguard {
namespace {

/// `shape` sets the geometry up. The result is contiguous, or is the caller's `out` if that fits.
template <class Shape>
bool plan_read(const Call& call, const Checks& checks, Job& job, Shape shape) {
  const Tensor& table = *checks.front().table;
  Geometry geometry{table, checks};
  if (!plain_bytes(call, checks, table) || !shape(geometry)) return false;

  const Tensor* out = call.find("out");
  if (out != nullptr &&
      (out->sizes() != at::IntArrayRef{geometry.sizes()} || out->dtype() != table.dtype() ||
       out->device() != table.device() || !may_write(call, checks, *out))) {
    return false;
  }
  job.fresh = out == nullptr;
  job.result = job.fresh ? allocate(geometry.sizes(), table) : *out;
  if (!geometry.lay_out(Action::Read, job.result.strides(), job.plan)) return false;
  job.plan.dense = writable(job.result);
  job.plan.table = readable(table);
  return table.is_cpu() || suits_gpu(job.plan);
}

}  // namespace

bool plan_index(const Call& call, const Checks& checks, Job& job) {
  return plan_read(call, checks, job, [](Geometry& geometry) {
    return geometry.row_major() && geometry.subscripts();
  });
}

bool plan_index_select(const Call& call, const Checks& checks, Job& job) {
  return checks.front().values.dim() == 1 &&
         plan_read(call, checks, job, [](Geometry& geometry) { return geometry.subscripts(); });
}

bool plan_embedding(const Call& call, const Checks& checks, Job& job) {
  return checks.front().table->dim() == 2 &&
         plan_read(call, checks, job, [](Geometry& geometry) { return geometry.subscripts(); });
}

bool plan_gather(const Call& call, const Checks& checks, Job& job) {
  return plan_read(call, checks, job, [](Geometry& geometry) { return geometry.elements(); });
}

bool plan_take(const Call& call, const Checks& checks, Job& job) {
  return checks.front().values.scalar_type() == at::kLong &&
         plan_read(call, checks, job, [](Geometry& geometry) { return geometry.flat(); });
}

bool plan_take_along_dim(const Call& call, const Checks& checks, Job& job) {
  // This op is hooked above autograd, which must see the ops that it is made of.
  for (const Arg& arg : call.args) {
    if (arg.tensor != nullptr &&
        (arg.tensor->requires_grad() || arg.tensor->_fw_grad(0).defined())) {
      return false;
    }
  }
  return call.arg("dim").number && call.op.written.empty() &&
         checks.front().values.scalar_type() == at::kLong &&
         plan_read(call, checks, job,
                   [](Geometry& geometry) { return geometry.elements(/*broadcasts=*/true); });
}

}  // namespace atguard
