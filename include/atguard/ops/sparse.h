// Sparse constructors that check their indices against the size.
#pragma once

#include <ATen/ops/sparse_bsc_tensor.h>
#include <ATen/ops/sparse_bsr_tensor.h>
#include <ATen/ops/sparse_compressed_tensor.h>
#include <ATen/ops/sparse_coo_tensor.h>
#include <ATen/ops/sparse_csc_tensor.h>
#include <ATen/ops/sparse_csr_tensor.h>
#include <atguard/detail/checked.h>

namespace atguard {

auto sparse_coo_tensor(const AnyTensor auto& indices, const AnyTensor auto& values,
                       at::IntArrayRef size, const at::TensorOptions& options = {},
                       std::optional<bool> is_coalesced = {}, Site site = Site::current()) {
  const auto make = [&](const auto&... tensors) {
    return at::sparse_coo_tensor(tensors..., size, options, is_coalesced);
  };
  return detail::checked(site, make, indices, values);
}

auto sparse_compressed_tensor(const AnyTensor auto& compressed_indices,
                              const AnyTensor auto& plain_indices, const AnyTensor auto& values,
                              at::IntArrayRef size, const at::TensorOptions& options,
                              Site site = Site::current()) {
  const auto make = [&](const auto&... tensors) {
    return at::sparse_compressed_tensor(tensors..., size, options);
  };
  return detail::checked(site, make, compressed_indices, plain_indices, values);
}

auto sparse_csr_tensor(const AnyTensor auto& crow_indices, const AnyTensor auto& col_indices,
                       const AnyTensor auto& values, at::IntArrayRef size,
                       const at::TensorOptions& options, Site site = Site::current()) {
  const auto make = [&](const auto&... tensors) {
    return at::sparse_csr_tensor(tensors..., size, options);
  };
  return detail::checked(site, make, crow_indices, col_indices, values);
}

auto sparse_bsr_tensor(const AnyTensor auto& crow_indices, const AnyTensor auto& col_indices,
                       const AnyTensor auto& values, at::IntArrayRef size,
                       const at::TensorOptions& options, Site site = Site::current()) {
  const auto make = [&](const auto&... tensors) {
    return at::sparse_bsr_tensor(tensors..., size, options);
  };
  return detail::checked(site, make, crow_indices, col_indices, values);
}

auto sparse_csc_tensor(const AnyTensor auto& ccol_indices, const AnyTensor auto& row_indices,
                       const AnyTensor auto& values, at::IntArrayRef size,
                       const at::TensorOptions& options, Site site = Site::current()) {
  const auto make = [&](const auto&... tensors) {
    return at::sparse_csc_tensor(tensors..., size, options);
  };
  return detail::checked(site, make, ccol_indices, row_indices, values);
}

auto sparse_bsc_tensor(const AnyTensor auto& ccol_indices, const AnyTensor auto& row_indices,
                       const AnyTensor auto& values, at::IntArrayRef size,
                       const at::TensorOptions& options, Site site = Site::current()) {
  const auto make = [&](const auto&... tensors) {
    return at::sparse_bsc_tensor(tensors..., size, options);
  };
  return detail::checked(site, make, ccol_indices, row_indices, values);
}

}  // namespace atguard
