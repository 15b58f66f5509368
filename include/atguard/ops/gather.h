// The ops that read where an index points.
#pragma once

#include <atguard/detail/checked.h>

// These use ATen's types without including them.
#include <ATen/ops/gather_ops.h>
#include <ATen/ops/index_select_ops.h>
#include <ATen/ops/one_hot_ops.h>
#include <ATen/ops/repeat_interleave_ops.h>
#include <ATen/ops/take_along_dim_ops.h>
#include <ATen/ops/take_ops.h>

namespace atguard {

auto index_select(const AnyTensor auto& self, int64_t dim, const AnyIndex auto& index,
                  Site site = Site::current()) {
  return detail::checked<at::_ops::index_select>(site, self, dim, index);
}

decltype(auto) index_select_out(const AnyTensor auto& out, const AnyTensor auto& self, int64_t dim,
                                const AnyIndex auto& index, Site site = Site::current()) {
  return detail::checked<at::_ops::index_select_out>(site, self, dim, index, out);
}

auto gather(const AnyTensor auto& self, int64_t dim, const AnyIndex auto& index,
            bool sparse_grad = false, Site site = Site::current()) {
  return detail::checked<at::_ops::gather>(site, self, dim, index, sparse_grad);
}

decltype(auto) gather_out(const AnyTensor auto& out, const AnyTensor auto& self, int64_t dim,
                          const AnyIndex auto& index, bool sparse_grad = false,
                          Site site = Site::current()) {
  return detail::checked<at::_ops::gather_out>(site, self, dim, index, sparse_grad, out);
}

auto take(const AnyTensor auto& self, const AnyIndex auto& index, Site site = Site::current()) {
  return detail::checked<at::_ops::take>(site, self, index);
}

decltype(auto) take_out(const AnyTensor auto& out, const AnyTensor auto& self,
                        const AnyIndex auto& index, Site site = Site::current()) {
  return detail::checked<at::_ops::take_out>(site, self, index, out);
}

auto take_along_dim(const AnyTensor auto& self, const AnyIndex auto& indices,
                    std::optional<int64_t> dim = {}, Site site = Site::current()) {
  return detail::checked<at::_ops::take_along_dim>(site, self, indices, dim);
}

decltype(auto) take_along_dim_out(const AnyTensor auto& out, const AnyTensor auto& self,
                                  const AnyIndex auto& indices, std::optional<int64_t> dim = {},
                                  Site site = Site::current()) {
  return detail::checked<at::_ops::take_along_dim_out>(site, self, indices, dim, out);
}

auto one_hot(const AnyIndex auto& self, int64_t num_classes = -1, Site site = Site::current()) {
  return detail::checked<at::_ops::one_hot>(site, self, num_classes);
}

auto repeat_interleave(const AnyTensor auto& repeats, std::optional<int64_t> output_size = {},
                       Site site = Site::current()) {
  return detail::checked<at::_ops::repeat_interleave_Tensor>(site, repeats, output_size);
}

auto repeat_interleave(const AnyTensor auto& self, const AnyTensor auto& repeats,
                       std::optional<int64_t> dim = {}, std::optional<int64_t> output_size = {},
                       Site site = Site::current()) {
  return detail::checked<at::_ops::repeat_interleave_self_Tensor>(site, self, repeats, dim,
                                                                  output_size);
}

/// Has nothing to check. Without it, a count would be taken for the output_size above.
auto repeat_interleave(const AnyTensor auto& self, int64_t repeats, std::optional<int64_t> dim = {},
                       std::optional<int64_t> output_size = {}, Site site = Site::current()) {
  return detail::checked<at::_ops::repeat_interleave_self_int>(site, self, repeats, dim,
                                                               output_size);
}

}  // namespace atguard
