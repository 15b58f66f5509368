// The ops that write whole slices where an index points.
#pragma once

#include <atguard/detail/checked.h>

// These use ATen's types without including them.
#include <ATen/ops/index_add_ops.h>
#include <ATen/ops/index_copy_ops.h>
#include <ATen/ops/index_fill_ops.h>
#include <ATen/ops/index_reduce_ops.h>

namespace atguard {

auto index_add(const AnyTensor auto& self, int64_t dim, const AnyIndex auto& index,
               const AnyTensor auto& source, const at::Scalar& alpha = 1,
               Site site = Site::current()) {
  return detail::checked<at::_ops::index_add>(site, self, dim, index, source, alpha);
}

decltype(auto) index_add_(const AnyTensor auto& self, int64_t dim, const AnyIndex auto& index,
                          const AnyTensor auto& source, const at::Scalar& alpha = 1,
                          Site site = Site::current()) {
  return detail::checked<at::_ops::index_add_>(site, self, dim, index, source, alpha);
}

decltype(auto) index_add_out(const AnyTensor auto& out, const AnyTensor auto& self, int64_t dim,
                             const AnyIndex auto& index, const AnyTensor auto& source,
                             const at::Scalar& alpha = 1, Site site = Site::current()) {
  return detail::checked<at::_ops::index_add_out>(site, self, dim, index, source, alpha, out);
}

auto index_copy(const AnyTensor auto& self, int64_t dim, const AnyIndex auto& index,
                const AnyTensor auto& source, Site site = Site::current()) {
  return detail::checked<at::_ops::index_copy>(site, self, dim, index, source);
}

decltype(auto) index_copy_(const AnyTensor auto& self, int64_t dim, const AnyIndex auto& index,
                           const AnyTensor auto& source, Site site = Site::current()) {
  return detail::checked<at::_ops::index_copy_>(site, self, dim, index, source);
}

decltype(auto) index_copy_out(const AnyTensor auto& out, const AnyTensor auto& self, int64_t dim,
                              const AnyIndex auto& index, const AnyTensor auto& source,
                              Site site = Site::current()) {
  return detail::checked<at::_ops::index_copy_out>(site, self, dim, index, source, out);
}

auto index_fill(const AnyTensor auto& self, int64_t dim, const AnyIndex auto& index,
                const at::Scalar& value, Site site = Site::current()) {
  return detail::checked<at::_ops::index_fill_int_Scalar>(site, self, dim, index, value);
}

decltype(auto) index_fill_(const AnyTensor auto& self, int64_t dim, const AnyIndex auto& index,
                           const at::Scalar& value, Site site = Site::current()) {
  return detail::checked<at::_ops::index_fill__int_Scalar>(site, self, dim, index, value);
}

decltype(auto) index_fill_out(const AnyTensor auto& out, const AnyTensor auto& self, int64_t dim,
                              const AnyIndex auto& index, const at::Scalar& value,
                              Site site = Site::current()) {
  return detail::checked<at::_ops::index_fill_int_Scalar_out>(site, self, dim, index, value, out);
}

auto index_fill(const AnyTensor auto& self, int64_t dim, const AnyIndex auto& index,
                const AnyTensor auto& value, Site site = Site::current()) {
  return detail::checked<at::_ops::index_fill_int_Tensor>(site, self, dim, index, value);
}

decltype(auto) index_fill_(const AnyTensor auto& self, int64_t dim, const AnyIndex auto& index,
                           const AnyTensor auto& value, Site site = Site::current()) {
  return detail::checked<at::_ops::index_fill__int_Tensor>(site, self, dim, index, value);
}

decltype(auto) index_fill_out(const AnyTensor auto& out, const AnyTensor auto& self, int64_t dim,
                              const AnyIndex auto& index, const AnyTensor auto& value,
                              Site site = Site::current()) {
  return detail::checked<at::_ops::index_fill_int_Tensor_out>(site, self, dim, index, value, out);
}

auto index_reduce(const AnyTensor auto& self, int64_t dim, const AnyIndex auto& index,
                  const AnyTensor auto& source, std::string_view reduce, bool include_self = true,
                  Site site = Site::current()) {
  return detail::checked<at::_ops::index_reduce>(site, self, dim, index, source, reduce,
                                                 include_self);
}

decltype(auto) index_reduce_(const AnyTensor auto& self, int64_t dim, const AnyIndex auto& index,
                             const AnyTensor auto& source, std::string_view reduce,
                             bool include_self = true, Site site = Site::current()) {
  return detail::checked<at::_ops::index_reduce_>(site, self, dim, index, source, reduce,
                                                  include_self);
}

decltype(auto) index_reduce_out(const AnyTensor auto& out, const AnyTensor auto& self, int64_t dim,
                                const AnyIndex auto& index, const AnyTensor auto& source,
                                std::string_view reduce, bool include_self = true,
                                Site site = Site::current()) {
  return detail::checked<at::_ops::index_reduce_out>(site, self, dim, index, source, reduce,
                                                     include_self, out);
}

}  // namespace atguard
