#include "src/plan/plan.h"

#include <ATen/Dispatch.h>

#include <algorithm>
#include <cstring>

namespace atguard {

Pattern pattern_of(const void* element, int64_t bytes) {
  Pattern pattern;
  std::memcpy(pattern.data(), element, bytes);
  for (size_t i = bytes; i < pattern.size(); ++i) pattern[i] = pattern[i - bytes];
  return pattern;
}

Pattern pattern_of(const at::Scalar& value, at::ScalarType dtype) {
  return AT_DISPATCH_ALL_TYPES_AND_COMPLEX_AND3(at::kBool, at::kHalf, at::kBFloat16, dtype, "fill",
                                                [&] {
                                                  const auto element = value.to<scalar_t>();
                                                  return pattern_of(&element, sizeof(element));
                                                });
}

void Plan::start(Action what, const at::Tensor& table_side) {
  action = what;
  dtype = table_side.scalar_type();
  reduction = {};
  later_wins = false;
  padding.reset();
  rank = index_count = 0;
  element_bytes = row_bytes = table_side.element_size();
  dense = table = nullptr;
  sizes.fill(1);
  dense_strides = table_strides = {};
  pattern = {};
}

void Plan::add_index(const at::Tensor& values, int64_t low, int64_t extent, int64_t table_stride) {
  indices[index_count++] = {.data = readable(values),
                            .width = values.element_size(),
                            .low = low,
                            .extent = extent,
                            .table_stride = table_stride * element_bytes,
                            .strides = {}};
}

bool Plan::add_dim(int64_t size, int64_t dense_stride, int64_t table_stride,
                   const int64_t* index_strides) {
  if (size == 1) return true;
  dense_stride *= element_bytes;
  table_stride *= element_bytes;
  const auto index_stride = [&](int k) {
    return index_strides == nullptr ? 0 : index_strides[k] * indices[k].width;
  };

  // What the strides would be if this dimension only continued the last one, or the row.
  const int last = rank - 1;
  const auto next = [&](const Dims& strides, int64_t of_row) {
    return rank == 0 ? of_row : strides[last] * sizes[last];
  };
  bool continues = table_stride == next(table_strides, row_bytes) &&
                   (action == Action::FillTable || dense_stride == next(dense_strides, row_bytes));
  for (int k = 0; continues && k < index_count; ++k) {
    continues = index_stride(k) == next(indices[k].strides, 0);
  }
  if (continues) {
    (rank == 0 ? row_bytes : sizes[last]) *= size;
    return true;
  }

  if (rank == kMaxDims) return false;
  sizes[rank] = size;
  dense_strides[rank] = dense_stride;
  table_strides[rank] = table_stride;
  for (int k = 0; k < index_count; ++k) indices[k].strides[rank] = index_stride(k);
  ++rank;
  return true;
}

bool Plan::picks_along(int dim) const {
  return std::any_of(indices.begin(), indices.begin() + index_count,
                     [=](const Index& index) { return index.strides[dim] != 0; });
}

bool Plan::picks_whole_rows() const {
  for (int dim = 1; dim < rank; ++dim) {
    if (picks_along(dim) || table_strides[dim] == 0) return false;
  }
  // The kernels for such plans hold positions and rows in 32 bits.
  return index_count == 1 && table_strides[0] == 0 && !padding &&
         std::max(sizes[0], indices[0].extent) <= INT32_MAX;
}

int64_t Plan::reach(const Dims& strides) const {
  int64_t offset = 0;
  for (int dim = 0; dim < rank; ++dim) offset += (sizes[dim] - 1) * strides[dim];
  return offset;
}

int64_t Plan::table_bytes() const {
  int64_t bytes = reach(table_strides) + row_bytes;
  for (int k = 0; k < index_count; ++k) bytes += (indices[k].extent - 1) * indices[k].table_stride;
  return bytes;
}

bool plan_copy(const at::Tensor& to, const at::Tensor& from, Plan& plan) {
  plan.start(Action::Read, from);
  plan.dense = writable(to);
  plan.table = readable(from);
  for (int64_t dim = to.dim(); dim-- > 0;) {
    if (!plan.add_dim(to.size(dim), to.stride(dim), from.stride(dim))) return false;
  }
  return true;
}

}  // namespace atguard
