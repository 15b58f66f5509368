#include "src/cpu/shadow_sums.h"

#include <ATen/EmptyTensor.h>

#include <numeric>

#include "src/cpu/element_row.h"
#include "src/cpu/move.h"
#include "src/cpu/nans.h"

namespace atguard::cpu {
namespace {

/// Copies an element of the table to its place in the shadow, or back.
template <class T, bool kBack>
struct Mirror {
  using Table = T;
  using Dense = T;
  static constexpr Action kAction = Action::None;
  static constexpr bool kPaced = false;
  /// The shadow's address less twice the table's.
  uintptr_t bias;

  template <Pace kPace>
  Doubt apply(T& element, const T& /*unused*/) const {
    auto& shadow = *reinterpret_cast<float*>(bias + 2 * reinterpret_cast<uintptr_t>(&element));
    if constexpr (kBack) {
      element = narrowed<T, kPace>(shadow);
    } else {
      shadow = widened<kPace>(element);
    }
    return 0;
  }
};

template <class T>
struct AddToShadow {
  using Table = float;
  using Dense = T;
  static constexpr Action kAction = Action::Add;
  static constexpr bool kPaced = true;

  template <Pace kPace>
  Doubt apply(float& sum, T term) const {
    sum += widened<kPace>(term);
    return Doubt{is_nan(sum)};
  }
};

/// Whether copying the whole table is quicker than copying what is picked.
bool mirrors_all(const Job& job) {
  constexpr int64_t kPickCost = 16;
  return std::cmp_greater_equal(job.plan.rows() * job.plan.row_bytes * kPickCost,
                                job.result.nbytes());
}

/// @returns false if it meets a bad index.
template <class T, bool kBack>
bool mirror(const Job& job, const at::Tensor& shadow) {
  const Plan& plan = job.plan;
  if (mirrors_all(job)) {
    kBack ? job.result.copy_(shadow) : shadow.copy_(job.result);
    return true;
  }
  const Mirror<T, kBack> each{reinterpret_cast<uintptr_t>(writable(shadow)) -
                              2 * reinterpret_cast<uintptr_t>(plan.table)};
  return with_element_kernel(each, plan, [&](const Kernel& kernel) { return move(plan, kernel); });
}

template <class T>
bool sum_in_shadow(Job& job) {
  // A whole copy can leave out the gaps in a view of every n-th element.
  at::DimVector strides{job.result.strides()};
  const int64_t common = std::reduce(strides.begin(), strides.end(), int64_t{0},
                                     [](int64_t a, int64_t b) { return std::gcd(a, b); });
  const int64_t step = mirrors_all(job) ? std::max<int64_t>(common, 1) : 1;
  for (int64_t& stride : strides) stride /= step;
  // It spans the whole table, of which an index that is smaller reaches only a part.
  const auto span =
      static_cast<int64_t>(at::detail::computeStorageNbytes(job.result.sizes(), strides, 1));
  const at::Tensor shadow = allocate_on_cpu({span}, at::kFloat);
  shadow.unsafeGetTensorImpl()->set_sizes_and_strides(job.result.sizes(), strides);

  Plan plan = job.plan;
  plan.table = writable(shadow);
  plan.row_bytes *= 2;
  plan.element_bytes *= 2;
  const auto rescale = [=](int64_t& stride) { stride = stride * 2 / step; };
  std::ranges::for_each(plan.table_strides, rescale);
  for (int k = 0; k < plan.index_count; ++k) rescale(plan.indices[k].table_stride);

  const auto add = [&](const Kernel& kernel) {
    const bool good = move(plan, kernel);
    job.abandoned = kernel.doubtful || may_hold_nan(job.result);
    return good;
  };
  return mirror<T, false>(job, shadow) && with_element_kernel(AddToShadow<T>{}, plan, add) &&
         (job.abandoned || mirror<T, true>(job, shadow));
}

}  // namespace

bool sum_in_shadow(Job& job) {
  return job.plan.dtype == at::kHalf ? sum_in_shadow<Float16>(job) : sum_in_shadow<BFloat16>(job);
}

}  // namespace atguard::cpu
