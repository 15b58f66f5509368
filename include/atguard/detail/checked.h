// The body of every drop-in op.
#pragma once

#include <atguard/detail/operands.h>

namespace atguard::detail {

using MaybeTensor = std::optional<at::Tensor>;

/// ATen's operators take the tensor that they write to as a mutable handle, and leave it as it is.
template <class T>
decltype(auto) for_aten(const T& value) {
  if constexpr (std::is_same_v<T, Indices>) {
    return Access::values(value);
  } else if constexpr (std::is_same_v<T, at::Tensor>) {
    return const_cast<at::Tensor&>(value);
  } else {
    return value;
  }
}

/// Calls ATen with the checks switched on. Autograd, autocast and tracing are then ATen's own.
template <class Function, class... Args>
decltype(auto) checked(Site site, const Function& function, const Args&... args) {
  const Scope scope{site};
  return invoke_typed(
      site, [&](const auto&... plain) -> decltype(auto) { return function(for_aten(plain)...); },
      args...);
}

template <class AtenOp, class... Args>
decltype(auto) checked(Site site, const Args&... args) {
  return checked(site, AtenOp::call, args...);
}

}  // namespace atguard::detail
