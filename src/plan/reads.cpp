#include "src/plan/reads.h"

#include "src/plan/geometry.h"
#include "src/plan/gpu_choice.h"
#include "src/plan/stock_paths.h"

namespace atguard {
namespace {

/// How ATen lays a fresh result out.
enum class ResultOrder : uint8_t { Contiguous, AsInputs };

/// `shape` sets the geometry up. The result is fresh, or is the caller's `out` if that fits.
template <class Shape>
bool plan_read(const Call& call, const Checks& checks, Job& job, Shape shape,
               ResultOrder order = ResultOrder::Contiguous) {
  const Tensor& table = *checks.front().table;
  Geometry geometry{table, checks};
  if (!plain_bytes(call, checks, table) || !shape(geometry)) return false;

  const Tensor* out = call.find("out");
  job.fresh = out == nullptr;
  if (!job.fresh) {
    if (!can_be_out(call, checks, *out, geometry.sizes())) return false;
    job.result = *out;
  } else if (order == ResultOrder::Contiguous || geometry.row_major()) {
    job.result = allocate(geometry.sizes(), table);
  } else if (const at::DimVector strides = geometry.permuted_strides(); !strides.empty()) {
    job.result = allocate(geometry.sizes(), table);
    job.result.unsafeGetTensorImpl()->set_sizes_and_strides(geometry.sizes(), strides);
  } else {
    return false;
  }
  if (!geometry.lay_out(Action::Read, job.result.strides(), job.plan)) return false;
  job.plan.dense = writable(job.result);
  job.plan.table = readable(table);
  return table.is_cpu() || suits_gpu(job.plan);
}

/// ATen's index_select makes its table contiguous first. On the CPU that is the quicker way if the
/// table is expanded where it is indexed, or if the same few channels are picked again and again.
bool stock_selects_faster(const Plan& plan, int64_t picks) {
  constexpr int64_t kFewChannels = 512;
  const Plan::Index& index = plan.indices[0];
  if (plan.row_bytes != plan.element_bytes) return false;
  if (plan.picks_along(0)) return index.table_stride == 0;
  return picks > index.extent && index.extent <= kFewChannels && plan.rank > 2 &&
         index.table_stride < plan.table_strides[0];
}

}  // namespace

bool plan_index(const Call& call, const Checks& checks, Job& job) {
  return plan_read(
      call, checks, job, [](Geometry& geometry) { return geometry.subscripts(); },
      ResultOrder::AsInputs);
}

bool plan_index_select(const Call& call, const Checks& checks, Job& job) {
  const Tensor& index = checks.front().values;
  return index.dim() == 1 &&
         plan_read(call, checks, job, [](Geometry& geometry) { return geometry.subscripts(); }) &&
         !(index.is_cpu() && stock_selects_faster(job.plan, index.numel()));
}

bool plan_embedding(const Call& call, const Checks& checks, Job& job) {
  return checks.front().table->dim() == 2 &&
         plan_read(call, checks, job, [](Geometry& geometry) { return geometry.subscripts(); });
}

bool plan_gather(const Call& call, const Checks& checks, Job& job) {
  if (!plan_read(call, checks, job, [](Geometry& geometry) { return geometry.elements(); }))
    return false;
  const Check& check = checks.front();
  if (rounds_through_float(job.result) &&
      !gathers_whole_rows(job.result, check.limit.dim, check.values, *check.table)) {
    job.nans = Nans::Anywhere;
  }
  return true;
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
  if (rounds_through_float(*checks.front().table)) job.nans = Nans::Anywhere;
  return call.arg("dim").number && call.op.written.empty() &&
         checks.front().values.scalar_type() == at::kLong &&
         plan_read(call, checks, job,
                   [](Geometry& geometry) { return geometry.elements(/*broadcasts=*/true); });
}

}  // namespace atguard
