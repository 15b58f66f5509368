#include "src/plan/stock_paths.h"

#include <ATen/Context.h>

#include <algorithm>

namespace atguard {
namespace {

/// ATen has the path only where FBGEMM sorts for it.
bool has_row_path() {
#ifdef __x86_64__
  static const bool kHas = std::ranges::count(at::Context::supportedQEngines(), at::kFBGEMM) > 0;
  return kHas;
#else
  return false;
#endif
}

}  // namespace

bool gathers_whole_rows(const at::Tensor& result, int64_t dim, const at::Tensor& index,
                        const at::Tensor& table) {
  if (dim != 0 || !table.is_cpu() || !table.is_floating_point() || index.strides()[0] != 1 ||
      !table.is_contiguous() || !result.is_contiguous() || !has_row_path()) {
    return false;
  }
  for (int64_t inner = 1; inner < index.dim(); ++inner) {
    const int64_t size = index.sizes()[inner];
    if (index.strides()[inner] > (size == 1 ? 1 : 0) || size != table.sizes()[inner] ||
        size != result.sizes()[inner]) {
      return false;
    }
  }
  return true;
}

bool scatters_whole_rows(const at::Tensor& table, int64_t dim, const at::Tensor& index,
                         const at::Tensor& source) {
  constexpr int64_t kShortestRow = 16;
  return index.numel() >= kShortestRow * index.sizes()[0] &&
         gathers_whole_rows(source, dim, index, table);
}

bool adds_by_scattering(const at::Tensor& table, int64_t dim, const at::Tensor& index) {
  return table.dim() > 1 && (dim == 0 || dim == table.dim() - 1) &&
         index.scalar_type() == at::kLong;
}

at::Tensor spread(const at::Tensor& index, int64_t dim, at::IntArrayRef sizes) {
  std::vector<int64_t> strides(sizes.size());
  strides[dim] = 1;
  return index.contiguous().as_strided(sizes, strides);
}

}  // namespace atguard
