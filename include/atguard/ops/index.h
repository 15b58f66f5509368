// x[i, j] and x[i, j] = v. The braces take tensors, TensorOn, Indices and every TensorIndex.
#pragma once

#include <atguard/detail/subscripts.h>

// These use ATen's types without including them.
#include <ATen/ops/index_ops.h>
#include <ATen/ops/index_put_ops.h>

namespace atguard {

template <AnyTensor Self>
auto index(const Self& self, const detail::UnambiguousSubscriptsOf<Self>& indices,
           Site site = Site::current()) {
  return detail::invoke_typed(
      site, [&](const at::Tensor& table) { return indices.read(table, site); }, self);
}

template <AnyTensor Self>
decltype(auto) index_out(const AnyTensor auto& out, const Self& self,
                         const detail::SubscriptsOf<Self>& indices, Site site = Site::current()) {
  return detail::checked<at::_ops::index_Tensor_out>(site, self, indices.list("index_out"), out);
}

template <AnyTensor Self>
auto index_put(const Self& self, const detail::SubscriptsOf<Self>& indices,
               const AnyTensor auto& values, bool accumulate = false, Site site = Site::current()) {
  const auto put = [&](const at::Tensor& table, const at::Tensor& source) {
    return indices.write_copy(table, source, accumulate, site);
  };
  return detail::invoke_typed(site, put, self, values);
}

template <AnyTensor Self>
decltype(auto) index_put_(const Self& self, const detail::SubscriptsOf<Self>& indices,
                          const AnyTensor auto& values, bool accumulate,
                          Site site = Site::current()) {
  const auto put = [&](at::Tensor& table, const at::Tensor& source) -> at::Tensor& {
    return indices.write(table, source, accumulate, site);
  };
  return detail::checked(site, put, self, values);
}

template <AnyTensor Self>
decltype(auto) index_put_(const Self& self, const detail::UnambiguousSubscriptsOf<Self>& indices,
                          const AnyTensor auto& values, Site site = Site::current()) {
  return atguard::index_put_(self, indices, values, /*accumulate=*/false, site);
}

template <AnyTensor Self>
decltype(auto) index_put_(const Self& self, const detail::UnambiguousSubscriptsOf<Self>& indices,
                          const at::Scalar& value, Site site = Site::current()) {
  return detail::checked(
      site, [&](at::Tensor& table) -> at::Tensor& { return indices.write(table, value, site); },
      self);
}

template <AnyTensor Self>
decltype(auto) index_put_out(const AnyTensor auto& out, const Self& self,
                             const detail::SubscriptsOf<Self>& indices,
                             const AnyTensor auto& values, bool accumulate = false,
                             Site site = Site::current()) {
  return detail::checked<at::_ops::index_put_out>(site, self, indices.list("index_put_out"), values,
                                                  accumulate, out);
}

}  // namespace atguard
