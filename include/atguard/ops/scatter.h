// The ops that write single elements where an index or a mask points.
#pragma once

#include <atguard/detail/checked.h>

// These use ATen's types without including them.
#include <ATen/ops/masked_scatter_ops.h>
#include <ATen/ops/put_ops.h>
#include <ATen/ops/scatter_add_ops.h>
#include <ATen/ops/scatter_ops.h>
#include <ATen/ops/scatter_reduce_ops.h>

namespace atguard {

auto scatter(const AnyTensor auto& self, int64_t dim, const AnyIndex auto& index,
             const AnyTensor auto& src, Site site = Site::current()) {
  return detail::checked<at::_ops::scatter_src>(site, self, dim, index, src);
}

decltype(auto) scatter_(const AnyTensor auto& self, int64_t dim, const AnyIndex auto& index,
                        const AnyTensor auto& src, Site site = Site::current()) {
  return detail::checked<at::_ops::scatter__src>(site, self, dim, index, src);
}

decltype(auto) scatter_out(const AnyTensor auto& out, const AnyTensor auto& self, int64_t dim,
                           const AnyIndex auto& index, const AnyTensor auto& src,
                           Site site = Site::current()) {
  return detail::checked<at::_ops::scatter_src_out>(site, self, dim, index, src, out);
}

auto scatter(const AnyTensor auto& self, int64_t dim, const AnyIndex auto& index,
             const at::Scalar& value, Site site = Site::current()) {
  return detail::checked<at::_ops::scatter_value>(site, self, dim, index, value);
}

decltype(auto) scatter_(const AnyTensor auto& self, int64_t dim, const AnyIndex auto& index,
                        const at::Scalar& value, Site site = Site::current()) {
  return detail::checked<at::_ops::scatter__value>(site, self, dim, index, value);
}

decltype(auto) scatter_out(const AnyTensor auto& out, const AnyTensor auto& self, int64_t dim,
                           const AnyIndex auto& index, const at::Scalar& value,
                           Site site = Site::current()) {
  return detail::checked<at::_ops::scatter_value_out>(site, self, dim, index, value, out);
}

auto scatter(const AnyTensor auto& self, int64_t dim, const AnyIndex auto& index,
             const AnyTensor auto& src, std::string_view reduce, Site site = Site::current()) {
  return detail::checked<at::_ops::scatter_reduce>(site, self, dim, index, src, reduce);
}

decltype(auto) scatter_(const AnyTensor auto& self, int64_t dim, const AnyIndex auto& index,
                        const AnyTensor auto& src, std::string_view reduce,
                        Site site = Site::current()) {
  return detail::checked<at::_ops::scatter__reduce>(site, self, dim, index, src, reduce);
}

decltype(auto) scatter_out(const AnyTensor auto& out, const AnyTensor auto& self, int64_t dim,
                           const AnyIndex auto& index, const AnyTensor auto& src,
                           std::string_view reduce, Site site = Site::current()) {
  return detail::checked<at::_ops::scatter_reduce_out>(site, self, dim, index, src, reduce, out);
}

auto scatter(const AnyTensor auto& self, int64_t dim, const AnyIndex auto& index,
             const at::Scalar& value, std::string_view reduce, Site site = Site::current()) {
  return detail::checked<at::_ops::scatter_value_reduce>(site, self, dim, index, value, reduce);
}

decltype(auto) scatter_(const AnyTensor auto& self, int64_t dim, const AnyIndex auto& index,
                        const at::Scalar& value, std::string_view reduce,
                        Site site = Site::current()) {
  return detail::checked<at::_ops::scatter__value_reduce>(site, self, dim, index, value, reduce);
}

decltype(auto) scatter_out(const AnyTensor auto& out, const AnyTensor auto& self, int64_t dim,
                           const AnyIndex auto& index, const at::Scalar& value,
                           std::string_view reduce, Site site = Site::current()) {
  return detail::checked<at::_ops::scatter_value_reduce_out>(site, self, dim, index, value, reduce,
                                                             out);
}

auto scatter_add(const AnyTensor auto& self, int64_t dim, const AnyIndex auto& index,
                 const AnyTensor auto& src, Site site = Site::current()) {
  return detail::checked<at::_ops::scatter_add>(site, self, dim, index, src);
}

decltype(auto) scatter_add_(const AnyTensor auto& self, int64_t dim, const AnyIndex auto& index,
                            const AnyTensor auto& src, Site site = Site::current()) {
  return detail::checked<at::_ops::scatter_add_>(site, self, dim, index, src);
}

decltype(auto) scatter_add_out(const AnyTensor auto& out, const AnyTensor auto& self, int64_t dim,
                               const AnyIndex auto& index, const AnyTensor auto& src,
                               Site site = Site::current()) {
  return detail::checked<at::_ops::scatter_add_out>(site, self, dim, index, src, out);
}

auto scatter_reduce(const AnyTensor auto& self, int64_t dim, const AnyIndex auto& index,
                    const AnyTensor auto& src, std::string_view reduce, bool include_self = true,
                    Site site = Site::current()) {
  return detail::checked<at::_ops::scatter_reduce_two>(site, self, dim, index, src, reduce,
                                                       include_self);
}

decltype(auto) scatter_reduce_(const AnyTensor auto& self, int64_t dim, const AnyIndex auto& index,
                               const AnyTensor auto& src, std::string_view reduce,
                               bool include_self = true, Site site = Site::current()) {
  return detail::checked<at::_ops::scatter_reduce__two>(site, self, dim, index, src, reduce,
                                                        include_self);
}

decltype(auto) scatter_reduce_out(const AnyTensor auto& out, const AnyTensor auto& self,
                                  int64_t dim, const AnyIndex auto& index,
                                  const AnyTensor auto& src, std::string_view reduce,
                                  bool include_self = true, Site site = Site::current()) {
  return detail::checked<at::_ops::scatter_reduce_two_out>(site, self, dim, index, src, reduce,
                                                           include_self, out);
}

auto put(const AnyTensor auto& self, const AnyIndex auto& index, const AnyTensor auto& source,
         bool accumulate = false, Site site = Site::current()) {
  return detail::checked<at::_ops::put>(site, self, index, source, accumulate);
}

decltype(auto) put_(const AnyTensor auto& self, const AnyIndex auto& index,
                    const AnyTensor auto& source, bool accumulate = false,
                    Site site = Site::current()) {
  return detail::checked<at::_ops::put_>(site, self, index, source, accumulate);
}

decltype(auto) put_out(const AnyTensor auto& out, const AnyTensor auto& self,
                       const AnyIndex auto& index, const AnyTensor auto& source,
                       bool accumulate = false, Site site = Site::current()) {
  return detail::checked<at::_ops::put_out>(site, self, index, source, accumulate, out);
}

auto masked_scatter(const AnyTensor auto& self, const AnyTensor auto& mask,
                    const AnyTensor auto& source, Site site = Site::current()) {
  return detail::checked<at::_ops::masked_scatter>(site, self, mask, source);
}

decltype(auto) masked_scatter_(const AnyTensor auto& self, const AnyTensor auto& mask,
                               const AnyTensor auto& source, Site site = Site::current()) {
  return detail::checked<at::_ops::masked_scatter_>(site, self, mask, source);
}

decltype(auto) masked_scatter_out(const AnyTensor auto& out, const AnyTensor auto& self,
                                  const AnyTensor auto& mask, const AnyTensor auto& source,
                                  Site site = Site::current()) {
  return detail::checked<at::_ops::masked_scatter_out>(site, self, mask, source, out);
}

}  // namespace atguard
