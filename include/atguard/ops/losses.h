// Losses whose targets are classes or probabilities.
#pragma once

#include <ATen/core/Reduction.h>
#include <atguard/detail/checked.h>

// These use ATen's types without including them.
#include <ATen/ops/binary_cross_entropy_ops.h>
#include <ATen/ops/cross_entropy_loss_ops.h>
#include <ATen/ops/ctc_loss_ops.h>
#include <ATen/ops/multi_margin_loss_ops.h>
#include <ATen/ops/multilabel_margin_loss_ops.h>
#include <ATen/ops/nll_loss2d_ops.h>
#include <ATen/ops/nll_loss_nd_ops.h>
#include <ATen/ops/nll_loss_ops.h>

namespace atguard {

/// For any rank, like at::nll_loss_nd.
template <class Weight = detail::MaybeTensor>
auto nll_loss(const AnyTensor auto& self, const AnyIndex auto& target, const Weight& weight = {},
              int64_t reduction = at::Reduction::Mean, int64_t ignore_index = -100,
              Site site = Site::current()) {
  return detail::checked<at::_ops::nll_loss_nd>(site, self, target, weight, reduction,
                                                ignore_index);
}

template <class Weight = detail::MaybeTensor>
decltype(auto) nll_loss_out(const AnyTensor auto& out, const AnyTensor auto& self,
                            const AnyIndex auto& target, const Weight& weight = {},
                            int64_t reduction = at::Reduction::Mean, int64_t ignore_index = -100,
                            Site site = Site::current()) {
  return detail::checked<at::_ops::nll_loss_out>(site, self, target, weight, reduction,
                                                 ignore_index, out);
}

template <class Weight = detail::MaybeTensor>
auto nll_loss_nd(const AnyTensor auto& self, const AnyIndex auto& target, const Weight& weight = {},
                 int64_t reduction = at::Reduction::Mean, int64_t ignore_index = -100,
                 Site site = Site::current()) {
  return detail::checked<at::_ops::nll_loss_nd>(site, self, target, weight, reduction,
                                                ignore_index);
}

template <class Weight = detail::MaybeTensor>
auto nll_loss2d(const AnyTensor auto& self, const AnyIndex auto& target, const Weight& weight = {},
                int64_t reduction = at::Reduction::Mean, int64_t ignore_index = -100,
                Site site = Site::current()) {
  return detail::checked<at::_ops::nll_loss2d>(site, self, target, weight, reduction, ignore_index);
}

template <class Weight = detail::MaybeTensor>
decltype(auto) nll_loss2d_out(const AnyTensor auto& out, const AnyTensor auto& self,
                              const AnyIndex auto& target, const Weight& weight = {},
                              int64_t reduction = at::Reduction::Mean, int64_t ignore_index = -100,
                              Site site = Site::current()) {
  return detail::checked<at::_ops::nll_loss2d_out>(site, self, target, weight, reduction,
                                                   ignore_index, out);
}

template <class Weight = detail::MaybeTensor>
auto cross_entropy_loss(const AnyTensor auto& self, const AnyIndex auto& target,
                        const Weight& weight = {}, int64_t reduction = at::Reduction::Mean,
                        int64_t ignore_index = -100, double label_smoothing = 0,
                        Site site = Site::current()) {
  return detail::checked<at::_ops::cross_entropy_loss>(site, self, target, weight, reduction,
                                                       ignore_index, label_smoothing);
}

template <class Weight = detail::MaybeTensor>
auto cross_entropy(const AnyTensor auto& self, const AnyIndex auto& target,
                   const Weight& weight = {}, int64_t reduction = at::Reduction::Mean,
                   int64_t ignore_index = -100, double label_smoothing = 0,
                   Site site = Site::current()) {
  return detail::checked<at::_ops::cross_entropy_loss>(site, self, target, weight, reduction,
                                                       ignore_index, label_smoothing);
}

template <class Weight = detail::MaybeTensor>
auto binary_cross_entropy(const AnyTensor auto& self, const AnyTensor auto& target,
                          const Weight& weight = {}, int64_t reduction = at::Reduction::Mean,
                          Site site = Site::current()) {
  return detail::checked<at::_ops::binary_cross_entropy>(site, self, target, weight, reduction);
}

template <class Weight = detail::MaybeTensor>
decltype(auto) binary_cross_entropy_out(const AnyTensor auto& out, const AnyTensor auto& self,
                                        const AnyTensor auto& target, const Weight& weight = {},
                                        int64_t reduction = at::Reduction::Mean,
                                        Site site = Site::current()) {
  return detail::checked<at::_ops::binary_cross_entropy_out>(site, self, target, weight, reduction,
                                                             out);
}

template <class Weight = detail::MaybeTensor>
auto multi_margin_loss(const AnyTensor auto& self, const AnyIndex auto& target,
                       const at::Scalar& p = 1, const at::Scalar& margin = 1,
                       const Weight& weight = {}, int64_t reduction = at::Reduction::Mean,
                       Site site = Site::current()) {
  return detail::checked<at::_ops::multi_margin_loss>(site, self, target, p, margin, weight,
                                                      reduction);
}

template <class Weight = detail::MaybeTensor>
decltype(auto) multi_margin_loss_out(const AnyTensor auto& out, const AnyTensor auto& self,
                                     const AnyIndex auto& target, const at::Scalar& p = 1,
                                     const at::Scalar& margin = 1, const Weight& weight = {},
                                     int64_t reduction = at::Reduction::Mean,
                                     Site site = Site::current()) {
  return detail::checked<at::_ops::multi_margin_loss_out>(site, self, target, p, margin, weight,
                                                          reduction, out);
}

auto multilabel_margin_loss(const AnyTensor auto& self, const AnyIndex auto& target,
                            int64_t reduction = at::Reduction::Mean, Site site = Site::current()) {
  return detail::checked<at::_ops::multilabel_margin_loss>(site, self, target, reduction);
}

decltype(auto) multilabel_margin_loss_out(const AnyTensor auto& out, const AnyTensor auto& self,
                                          const AnyIndex auto& target,
                                          int64_t reduction = at::Reduction::Mean,
                                          Site site = Site::current()) {
  return detail::checked<at::_ops::multilabel_margin_loss_out>(site, self, target, reduction, out);
}

auto ctc_loss(const AnyTensor auto& log_probs, const AnyTensor auto& targets,
              at::IntArrayRef input_lengths, at::IntArrayRef target_lengths, int64_t blank = 0,
              int64_t reduction = at::Reduction::Mean, bool zero_infinity = false,
              Site site = Site::current()) {
  return detail::checked<at::_ops::ctc_loss_IntList>(
      site, log_probs, targets, input_lengths, target_lengths, blank, reduction, zero_infinity);
}

/// The lengths are untyped, since ATen takes them on either side.
auto ctc_loss(const AnyTensor auto& log_probs, const AnyTensor auto& targets,
              const at::Tensor& input_lengths, const at::Tensor& target_lengths, int64_t blank = 0,
              int64_t reduction = at::Reduction::Mean, bool zero_infinity = false,
              Site site = Site::current()) {
  return detail::checked<at::_ops::ctc_loss_Tensor>(
      site, log_probs, targets, input_lengths, target_lengths, blank, reduction, zero_infinity);
}

}  // namespace atguard
