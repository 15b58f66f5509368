// Random draws whose parameters are tensors, and assertions.
#pragma once

#include <ATen/core/Generator.h>
#include <atguard/detail/checked.h>

// These use ATen's types without including them.
#include <ATen/ops/_assert_async_ops.h>
#include <ATen/ops/bernoulli_ops.h>
#include <ATen/ops/multinomial_ops.h>
#include <ATen/ops/normal_ops.h>
#include <ATen/ops/poisson_ops.h>

namespace atguard {

auto multinomial(const AnyTensor auto& self, int64_t num_samples, bool replacement = false,
                 const std::optional<at::Generator>& generator = {}, Site site = Site::current()) {
  return detail::checked<at::_ops::multinomial>(site, self, num_samples, replacement, generator);
}

decltype(auto) multinomial_out(const AnyTensor auto& out, const AnyTensor auto& self,
                               int64_t num_samples, bool replacement = false,
                               const std::optional<at::Generator>& generator = {},
                               Site site = Site::current()) {
  return detail::checked<at::_ops::multinomial_out>(site, self, num_samples, replacement, generator,
                                                    out);
}

auto bernoulli(const AnyTensor auto& self, const std::optional<at::Generator>& generator = {},
               Site site = Site::current()) {
  return detail::checked<at::_ops::bernoulli>(site, self, generator);
}

decltype(auto) bernoulli_out(const AnyTensor auto& out, const AnyTensor auto& self,
                             const std::optional<at::Generator>& generator = {},
                             Site site = Site::current()) {
  return detail::checked<at::_ops::bernoulli_out>(site, self, generator, out);
}

decltype(auto) bernoulli_(const AnyTensor auto& self, const AnyTensor auto& p,
                          const std::optional<at::Generator>& generator = {},
                          Site site = Site::current()) {
  return detail::checked<at::_ops::bernoulli__Tensor>(site, self, p, generator);
}

auto poisson(const AnyTensor auto& self, const std::optional<at::Generator>& generator = {},
             Site site = Site::current()) {
  return detail::checked<at::_ops::poisson>(site, self, generator);
}

decltype(auto) poisson_out(const AnyTensor auto& out, const AnyTensor auto& self,
                           const std::optional<at::Generator>& generator = {},
                           Site site = Site::current()) {
  return detail::checked<at::_ops::poisson_out>(site, self, generator, out);
}

auto normal(double mean, const AnyTensor auto& std,
            const std::optional<at::Generator>& generator = {}, Site site = Site::current()) {
  return detail::checked<at::_ops::normal_float_Tensor>(site, mean, std, generator);
}

decltype(auto) normal_out(const AnyTensor auto& out, double mean, const AnyTensor auto& std,
                          const std::optional<at::Generator>& generator = {},
                          Site site = Site::current()) {
  return detail::checked<at::_ops::normal_float_Tensor_out>(site, mean, std, generator, out);
}

auto normal(const AnyTensor auto& mean, const AnyTensor auto& std,
            const std::optional<at::Generator>& generator = {}, Site site = Site::current()) {
  return detail::checked<at::_ops::normal_Tensor_Tensor>(site, mean, std, generator);
}

decltype(auto) normal_out(const AnyTensor auto& out, const AnyTensor auto& mean,
                          const AnyTensor auto& std,
                          const std::optional<at::Generator>& generator = {},
                          Site site = Site::current()) {
  return detail::checked<at::_ops::normal_Tensor_Tensor_out>(site, mean, std, generator, out);
}

void _assert_async(const AnyTensor auto& self, Site site = Site::current()) {
  detail::checked<at::_ops::_assert_async>(site, self);
}

void _assert_async(const AnyTensor auto& self, std::string_view assert_msg,
                   Site site = Site::current()) {
  detail::checked<at::_ops::_assert_async_msg>(site, self, assert_msg);
}

}  // namespace atguard
