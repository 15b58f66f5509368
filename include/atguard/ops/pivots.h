// Solvers that take the pivots of a factorisation.
#pragma once

#include <atguard/detail/checked.h>

// These use ATen's types without including them.
#include <ATen/ops/linalg_ldl_solve_ops.h>
#include <ATen/ops/linalg_lu_solve_ops.h>
#include <ATen/ops/lu_unpack_ops.h>

namespace atguard {

auto linalg_lu_solve(const AnyTensor auto& LU, const AnyTensor auto& pivots,
                     const AnyTensor auto& B, bool left = true, bool adjoint = false,
                     Site site = Site::current()) {
  return detail::checked<at::_ops::linalg_lu_solve>(site, LU, pivots, B, left, adjoint);
}

decltype(auto) linalg_lu_solve_out(const AnyTensor auto& out, const AnyTensor auto& LU,
                                   const AnyTensor auto& pivots, const AnyTensor auto& B,
                                   bool left = true, bool adjoint = false,
                                   Site site = Site::current()) {
  return detail::checked<at::_ops::linalg_lu_solve_out>(site, LU, pivots, B, left, adjoint, out);
}

auto linalg_ldl_solve(const AnyTensor auto& LD, const AnyTensor auto& pivots,
                      const AnyTensor auto& B, bool hermitian = false,
                      Site site = Site::current()) {
  return detail::checked<at::_ops::linalg_ldl_solve>(site, LD, pivots, B, hermitian);
}

decltype(auto) linalg_ldl_solve_out(const AnyTensor auto& out, const AnyTensor auto& LD,
                                    const AnyTensor auto& pivots, const AnyTensor auto& B,
                                    bool hermitian = false, Site site = Site::current()) {
  return detail::checked<at::_ops::linalg_ldl_solve_out>(site, LD, pivots, B, hermitian, out);
}

auto lu_unpack(const AnyTensor auto& LU_data, const AnyTensor auto& LU_pivots,
               bool unpack_data = true, bool unpack_pivots = true, Site site = Site::current()) {
  return detail::checked<at::_ops::lu_unpack>(site, LU_data, LU_pivots, unpack_data, unpack_pivots);
}

}  // namespace atguard
