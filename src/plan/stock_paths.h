// Which of its CPU kernels ATen picks for a call. They round differently, and so must ours.
#pragma once

#include <ATen/core/Tensor.h>

namespace atguard {

/// Whether ATen's general gather and scatter kernel would work on a float copy of this tensor. It
/// then rounds a sum only once, and rewrites the bits of every NaN, picked or not.
inline bool rounds_through_float(const at::Tensor& tensor) {
  return at::isReducedFloatingType(tensor.scalar_type()) && tensor.is_cpu();
}

/// Whether gather takes ATen's path for an expanded index, which copies rows.
bool gathers_whole_rows(const at::Tensor& result, int64_t dim, const at::Tensor& index,
                        const at::Tensor& table);

/// Whether scatter_add and scatter_reduce take it. It reduces in vectors, one table row at a time.
bool scatters_whole_rows(const at::Tensor& table, int64_t dim, const at::Tensor& index,
                         const at::Tensor& source);

/// Whether index_add hands its work to scatter_add. If not, it rounds after every term.
bool adds_by_scattering(const at::Tensor& table, int64_t dim, const at::Tensor& index);

/// A vector of indices into `dim`, as the index of a scatter of this shape.
at::Tensor spread(const at::Tensor& index, int64_t dim, at::IntArrayRef sizes);

}  // namespace atguard
