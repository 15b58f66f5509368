// Unpooling, and pooling at given random samples.
#pragma once

#include <atguard/detail/checked.h>

// These use ATen's types without including them.
#include <ATen/ops/fractional_max_pool2d_ops.h>
#include <ATen/ops/fractional_max_pool3d_ops.h>
#include <ATen/ops/max_unpool2d_ops.h>
#include <ATen/ops/max_unpool3d_ops.h>

namespace atguard {

auto max_unpool2d(const AnyTensor auto& self, const AnyIndex auto& indices,
                  at::IntArrayRef output_size, Site site = Site::current()) {
  return detail::checked<at::_ops::max_unpool2d>(site, self, indices,
                                                 c10::fromIntArrayRefSlow(output_size));
}

decltype(auto) max_unpool2d_out(const AnyTensor auto& out, const AnyTensor auto& self,
                                const AnyIndex auto& indices, at::IntArrayRef output_size,
                                Site site = Site::current()) {
  return detail::checked<at::_ops::max_unpool2d_out>(site, self, indices,
                                                     c10::fromIntArrayRefSlow(output_size), out);
}

auto max_unpool3d(const AnyTensor auto& self, const AnyIndex auto& indices,
                  at::IntArrayRef output_size, at::IntArrayRef stride, at::IntArrayRef padding,
                  Site site = Site::current()) {
  return detail::checked<at::_ops::max_unpool3d>(
      site, self, indices, c10::fromIntArrayRefSlow(output_size), stride, padding);
}

decltype(auto) max_unpool3d_out(const AnyTensor auto& out, const AnyTensor auto& self,
                                const AnyIndex auto& indices, at::IntArrayRef output_size,
                                at::IntArrayRef stride, at::IntArrayRef padding,
                                Site site = Site::current()) {
  return detail::checked<at::_ops::max_unpool3d_out>(
      site, self, indices, c10::fromIntArrayRefSlow(output_size), stride, padding, out);
}

auto fractional_max_pool2d(const AnyTensor auto& self, at::IntArrayRef kernel_size,
                           at::IntArrayRef output_size, const AnyTensor auto& random_samples,
                           Site site = Site::current()) {
  return detail::checked<at::_ops::fractional_max_pool2d>(site, self, kernel_size, output_size,
                                                          random_samples);
}

auto fractional_max_pool3d(const AnyTensor auto& self, at::IntArrayRef kernel_size,
                           at::IntArrayRef output_size, const AnyTensor auto& random_samples,
                           Site site = Site::current()) {
  return detail::checked<at::_ops::fractional_max_pool3d>(site, self, kernel_size, output_size,
                                                          random_samples);
}

}  // namespace atguard
