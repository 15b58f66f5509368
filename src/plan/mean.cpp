#include "src/plan/mean.h"

#include <ATen/ops/ones.h>

#include "src/plan/job.h"

namespace atguard {

void MeanDivision::operator()(const at::Tensor& sums) const {
  // One count serves all the elements that an expanded index treats alike.
  at::DimVector sizes{sums.sizes()};
  at::DimVector picks{index.sizes()};
  for (int64_t other = 0; other < sums.dim(); ++other) {
    if (other != dim && index.stride(other) == 0 && picks[other] == sizes[other]) {
      sizes[other] = picks[other] = 1;
    }
  }
  const at::ScalarType dtype = sums.scalar_type();
  const at::Tensor counts = allocate_on_cpu(sizes, dtype == at::kDouble ? dtype : at::kFloat);
  counts.fill_(include_self ? 1 : 0);
  counts.scatter_add_(dim, index.as_strided(picks, index.strides()),
                      at::ones({}, counts.options()).expand(picks));
  if (saturates && at::isReducedFloatingType(dtype)) {
    counts.clamp_max_(dtype == at::kHalf ? 1 << std::numeric_limits<at::Half>::digits
                                         : 1 << std::numeric_limits<at::BFloat16>::digits);
  }
  if (!include_self) counts.clamp_min_(1);
  sums.div_(counts.to(dtype));
}

}  // namespace atguard
