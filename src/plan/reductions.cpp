#include "src/plan/reductions.h"

#include <ATen/Dispatch.h>
#include <ATen/TensorIterator.h>

#include "src/plan/mean.h"
#include "src/plan/stock_paths.h"

namespace atguard {
namespace {

/// The `reduce` and `include_self` arguments of a call.
struct Request {
  /// Nothing for a sum or a mean.
  std::optional<Reduction> reduction{};
  bool mean = false;
  bool include_self = true;

  Action action() const { return reduction ? Action::Reduce : Action::Add; }
  bool selects() const { return reduction && *reduction != Reduction::Product; }
};

/// Nothing for a word that is left to ATen.
std::optional<Request> request_of(const Call& call) {
  const c10::IValue argument = call.box()[call.position("reduce")];
  const std::string_view word = argument.toStringView();
  Request request{.mean = word == "mean", .include_self = call.number("include_self") != 0};
  if (word == "prod") request.reduction = Reduction::Product;
  if (word == "amax") request.reduction = Reduction::Maximum;
  if (word == "amin") request.reduction = Reduction::Minimum;
  if (!request.reduction && !request.mean && word != "sum") return std::nullopt;
  return request;
}

bool has_kernel(const Request& request, at::ScalarType dtype) {
  if (at::isReducedFloatingType(dtype)) return request.reduction != Reduction::Product;
  if (at::isFloatingType(dtype)) return true;
  if (request.reduction == Reduction::Product) return dtype == at::kLong || dtype == at::kInt;
  return !request.mean && at::isIntegralType(dtype, /*includeBool=*/false);
}

Pattern identity_of(const Request& request, at::ScalarType dtype) {
  if (!request.selects()) return pattern_of(request.reduction ? 1 : 0, dtype);
  return AT_DISPATCH_ALL_TYPES_AND2(at::kHalf, at::kBFloat16, dtype, "identity", [&] {
    using Limits = std::numeric_limits<scalar_t>;
    const scalar_t top = Limits::has_infinity ? Limits::infinity() : Limits::max();
    const auto bottom = static_cast<scalar_t>(Limits::has_infinity ? -top : Limits::lowest());
    return pattern_of(request.reduction == Reduction::Maximum ? &bottom : &top, sizeof(top));
  });
}

/// Plans what every reduction shares, with a result that is rounded after each term.
bool line_up_reduction(const Call& call, const Checks& checks, Job& job, WriteForm form,
                       const Tensor& source, const Request& request) {
  const Tensor& self = *checks.front().table;
  const bool narrow = rounds_through_float(self);
  // ATen could not be asked about a NaN afterwards, since it would divide a second time.
  const bool irreversible = narrow && request.mean && request.include_self && call.op.in_place();
  if (!has_kernel(request, self.scalar_type()) || irreversible ||
      !line_up_write(call, checks, job, form, request.action(), &source)) {
    return false;
  }
  if (request.reduction) job.plan.reduction = *request.reduction;
  if (!request.include_self) job.identity = identity_of(request, self.scalar_type());
  if (narrow) job.nans = Nans::WherePicked;
  return true;
}

/// Whether ATen's loop is the quicker for a 16-bit sum that is rounded once.
bool stock_sums_faster(const Job& job, bool whole_rows, bool mean) {
  const Plan& plan = job.plan;
  // It converts float16 in hardware, and long rows hide its sort.
  constexpr int64_t kLongRow = 2048;
  if (whole_rows) return plan.dtype == at::kHalf && plan.row_bytes >= kLongRow;
  // Both sides would copy the whole table and add element by element, and the scan is short.
  const bool lanes_with_gaps = !plan.picks_along(0) && !job.result.is_non_overlapping_and_dense();
  return !mean && plan.rank > 1 && plan.row_bytes == plan.element_bytes &&
         (plan.picks_whole_rows() || lanes_with_gaps) && 4 * plan.rows() >= job.result.numel();
}

/// Follows ATen's scatter kernel on the CPU. @returns false to leave the call to it.
bool follow_scatter(Job& job, int64_t dim, const Tensor& index, const Tensor& source,
                    const Request& request) {
  const bool narrow = rounds_through_float(job.result);
  job.rounds_once = narrow && !request.reduction;
  // The float copy that such a sum may need spans the gaps in a view as well.
  constexpr size_t kSparsest = 4;
  if (job.rounds_once &&
      std::cmp_greater(job.plan.table_bytes(), kSparsest * job.result.nbytes())) {
    return false;
  }
  const bool whole_rows = scatters_whole_rows(job.result, dim, index, source);
  // That path refuses int32, and the counting for a mean may take it even if the sum does not.
  if (index.scalar_type() != at::kLong && (whole_rows || request.mean)) return false;
  if (job.rounds_once && stock_sums_faster(job, whole_rows, request.mean)) return false;
  if (!whole_rows) {
    if (narrow) job.nans = Nans::Anywhere;
    if (request.mean) job.afterwards = MeanDivision{index, dim, request.include_self, false};
    return true;
  }
  job.averages = request.mean;
  if (request.selects()) {
    job.plan.later_wins = true;
    job.nans = Nans::WherePicked;
  }
  return !job.averages || job.plan.picks_whole_rows();
}

bool plan_scattered(const Call& call, const Checks& checks, Job& job, const Request& request) {
  const Check& check = checks.front();
  const Tensor& source = call.tensor("src");
  return line_up_reduction(call, checks, job, kScatterForm, source, request) &&
         (!source.is_cpu() ||
          follow_scatter(job, check.limit.dim, check.values, source, request)) &&
         open_target(checks, job);
}

/// Whether ATen's elementwise kernels cover a slice in whole vectors, with no scalar tail.
bool fills_vectors(const Plan& plan, const Tensor& source, int64_t dim) {
#ifdef __x86_64__
  constexpr int64_t kTwoVectors = 128;
  const int64_t elements = source.numel() / source.size(dim);
  return plan.row_bytes == elements * plan.element_bytes && plan.row_bytes % kTwoVectors == 0 &&
         elements < at::internal::GRAIN_SIZE;
#else
  return false;
#endif
}

}  // namespace

bool plan_running_sum(const Call& call, const Checks& checks, Job& job, WriteForm form,
                      const Tensor& source) {
  if (!line_up_reduction(call, checks, job, form, source, {})) return false;
  // Across a row with gaps both sides convert float16 one at a time, and ATen's loop is tighter.
  const Plan& plan = job.plan;
  const bool gaps = plan.rank > 1 && !plan.picks_along(0) && plan.row_bytes == plan.element_bytes &&
                    plan.table_strides[0] == 2 * plan.element_bytes;
  return (!gaps || plan.dtype != at::kHalf) && open_target(checks, job);
}

bool plan_scatter_add(const Call& call, const Checks& checks, Job& job) {
  return plan_scattered(call, checks, job, {});
}

bool plan_scatter_reduce(const Call& call, const Checks& checks, Job& job) {
  if (!checks.front().values.is_cpu()) return false;
  const std::optional<Request> request = request_of(call);
  return request && plan_scattered(call, checks, job, *request);
}

bool plan_index_add(const Call& call, const Checks& checks, Job& job) {
  const Tensor& index = checks.front().values;
  const int64_t dim = checks.front().limit.dim;
  const Tensor& source = call.tensor("source");
  const at::Scalar& alpha = *call.arg("alpha").scalar;
  const bool plain_alpha =
      alpha.isIntegral(false) || (alpha.isFloatingPoint() && source.is_floating_point());
  if (index.dim() != 1 || !plain_alpha || !alpha.equal(1) ||
      !line_up_reduction(call, checks, job, kSliceForm, source, {})) {
    return false;
  }
  if (rounds_through_float(source) && adds_by_scattering(source, dim, index) &&
      !follow_scatter(job, dim, spread(index, dim, source.sizes()), source, {})) {
    return false;
  }
  return open_target(checks, job);
}

bool plan_index_reduce(const Call& call, const Checks& checks, Job& job) {
  const Tensor& index = checks.front().values;
  if (!index.is_cpu() || index.dim() != 1) return false;
  const int64_t dim = checks.front().limit.dim;
  const Tensor& source = call.tensor("source");
  const std::optional<Request> request = request_of(call);
  if (!request || (!request->reduction && !request->mean) ||
      !line_up_reduction(call, checks, job, kSliceForm, source, *request)) {
    return false;
  }
  if (request->selects() && source.dim() > 1) {
    // Over long slices with gaps, ATen's loop is quicker than one that watches for ties.
    constexpr int64_t kLongSlice = 256;
    const Plan& plan = job.plan;
    const bool broadcasts =
        plan.table_strides[0] == plan.element_bytes && plan.dense_strides[0] == 0;
    if (source.is_floating_point() && plan.row_bytes == plan.element_bytes && !broadcasts &&
        source.numel() >= kLongSlice * index.numel()) {
      return false;
    }
    job.plan.later_wins = fills_vectors(job.plan, source, dim);
    job.nans = Nans::WherePicked;
  }
  if (request->mean) {
    job.afterwards = MeanDivision{spread(index, dim, source.sizes()), dim, request->include_self,
                                  !adds_by_scattering(source, dim, index)};
    if (rounds_through_float(source)) job.nans = Nans::Anywhere;
  }
  return open_target(checks, job);
}

bool plan_embedding_backward(const Call& call, const Checks& checks, Job& job) {
  const Tensor* grad = call.find("grad_output");
  const int64_t rows = call.number("num_weights");
  if (grad == nullptr || !grad->is_cpu() || grad->dim() == 0 || rows <= 0 ||
      !has_kernel({}, grad->scalar_type()) || !call.op.written.empty() ||
      call.number("scale_grad_by_freq") != 0) {
    return false;
  }
  // ATen packs the gradient first, and can then convert a long row of float16 in vectors.
  constexpr int64_t kLongRow = 256;
  if (grad->scalar_type() == at::kHalf && grad->stride(-1) > 1 && grad->size(-1) >= kLongRow) {
    return false;
  }
  job.fresh = true;
  job.result = allocate({rows, grad->size(-1)}, *grad);
  Geometry geometry{job.result, checks};
  // ATen adds in the indices' logical order, whatever the strides, and so does the plan.
  if (!plain_bytes(call, checks, job.result) || !geometry.subscripts() ||
      !line_up_source(geometry, job.result, *grad, Fit::Exactly, Action::Add, job.plan)) {
    return false;
  }
  if (const int64_t padding = call.number("padding_idx"); padding >= 0) job.plan.padding = padding;
  if (rounds_through_float(*grad)) job.nans = Nans::WherePicked;
  job.plan.table = writable(job.result.zero_());
  return true;
}

}  // namespace atguard
