// Lookups in a table of rows, and reductions over groups of rows.
#pragma once

#include <atguard/detail/checked.h>

// These use ATen's types without including them.
#include <ATen/ops/_grouped_mm_ops.h>
#include <ATen/ops/_scaled_grouped_mm_ops.h>
#include <ATen/ops/embedding_bag_ops.h>
#include <ATen/ops/embedding_ops.h>
#include <ATen/ops/embedding_renorm_ops.h>
#include <ATen/ops/segment_reduce_ops.h>

namespace atguard {

auto embedding(const AnyTensor auto& weight, const AnyIndex auto& indices, int64_t padding_idx = -1,
               bool scale_grad_by_freq = false, bool sparse = false, Site site = Site::current()) {
  return detail::checked<at::_ops::embedding>(site, weight, indices, padding_idx,
                                              scale_grad_by_freq, sparse);
}

decltype(auto) embedding_out(const AnyTensor auto& out, const AnyTensor auto& weight,
                             const AnyIndex auto& indices, int64_t padding_idx = -1,
                             bool scale_grad_by_freq = false, bool sparse = false,
                             Site site = Site::current()) {
  return detail::checked<at::_ops::embedding_out>(site, weight, indices, padding_idx,
                                                  scale_grad_by_freq, sparse, out);
}

decltype(auto) embedding_renorm_(const AnyTensor auto& self, const AnyIndex auto& indices,
                                 double max_norm, double norm_type, Site site = Site::current()) {
  return detail::checked<at::_ops::embedding_renorm_>(site, self, indices, max_norm, norm_type);
}

template <class PerSampleWeights = detail::MaybeTensor>
auto embedding_bag(const AnyTensor auto& weight, const AnyIndex auto& indices,
                   const AnyTensor auto& offsets, bool scale_grad_by_freq = false, int64_t mode = 0,
                   bool sparse = false, const PerSampleWeights& per_sample_weights = {},
                   bool include_last_offset = false, std::optional<int64_t> padding_idx = {},
                   Site site = Site::current()) {
  return detail::checked<at::_ops::embedding_bag_padding_idx>(
      site, weight, indices, offsets, scale_grad_by_freq, mode, sparse, per_sample_weights,
      include_last_offset, padding_idx);
}

template <class Lengths = detail::MaybeTensor, class Indices = detail::MaybeTensor,
          class Offsets = detail::MaybeTensor>
auto segment_reduce(const AnyTensor auto& data, std::string_view reduce,
                    const Lengths& lengths = {}, const Indices& indices = {},
                    const Offsets& offsets = {}, int64_t axis = 0, bool unsafe = false,
                    const std::optional<at::Scalar>& initial = {}, Site site = Site::current()) {
  return detail::checked<at::_ops::segment_reduce>(site, data, reduce, lengths, indices, offsets,
                                                   axis, unsafe, initial);
}

template <class Lengths = detail::MaybeTensor, class Indices = detail::MaybeTensor,
          class Offsets = detail::MaybeTensor>
decltype(auto) segment_reduce_out(const AnyTensor auto& out, const AnyTensor auto& data,
                                  std::string_view reduce, const Lengths& lengths = {},
                                  const Indices& indices = {}, const Offsets& offsets = {},
                                  int64_t axis = 0, bool unsafe = false,
                                  const std::optional<at::Scalar>& initial = {},
                                  Site site = Site::current()) {
  return detail::checked<at::_ops::segment_reduce_out>(site, data, reduce, lengths, indices,
                                                       offsets, axis, unsafe, initial, out);
}

template <class Offs = detail::MaybeTensor, class Bias = detail::MaybeTensor>
auto _grouped_mm(const AnyTensor auto& self, const AnyTensor auto& mat2, const Offs& offs = {},
                 const Bias& bias = {}, std::optional<at::ScalarType> out_dtype = {},
                 Site site = Site::current()) {
  return detail::checked<at::_ops::_grouped_mm>(site, self, mat2, offs, bias, out_dtype);
}

template <class Offs = detail::MaybeTensor, class Bias = detail::MaybeTensor,
          class ScaleResult = detail::MaybeTensor>
auto _scaled_grouped_mm(const AnyTensor auto& self, const AnyTensor auto& mat2,
                        const AnyTensor auto& scale_a, const AnyTensor auto& scale_b,
                        const Offs& offs = {}, const Bias& bias = {},
                        const ScaleResult& scale_result = {},
                        std::optional<at::ScalarType> out_dtype = {}, bool use_fast_accum = false,
                        Site site = Site::current()) {
  return detail::checked<at::_ops::_scaled_grouped_mm>(
      site, self, mat2, scale_a, scale_b, offs, bias, scale_result, out_dtype, use_fast_accum);
}

}  // namespace atguard
