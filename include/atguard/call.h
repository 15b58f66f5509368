// Any function or module, on typed tensors.
#pragma once

#include <atguard/tensor_on.h>

/// Makes one callable of a function that is overloaded or has default arguments, such as at::cat.
#define ATGUARD_FN(function)                                                \
  [](auto&&... atguard_args) -> decltype(auto) {                            \
    return function(std::forward<decltype(atguard_args)>(atguard_args)...); \
  }

namespace atguard {

/// Checks that the typed arguments share one device type, calls a function or a module's forward
/// on plain tensors, and types the tensors that come back. Vectors and optionals of TensorOn are
/// unwrapped too.
/// @throws DeviceError if the callee returns a tensor that is somewhere else.
template <class Callee, class... Args>
decltype(auto) call(Callee&& callee, Args&&... args) {
  const auto function = [&]<class... Plain>(Plain&&... plain) -> decltype(auto) {
    if constexpr (requires { callee->forward(std::forward<Plain>(plain)...); }) {
      return callee->forward(std::forward<Plain>(plain)...);
    } else if constexpr (requires { callee.forward(std::forward<Plain>(plain)...); }) {
      return callee.forward(std::forward<Plain>(plain)...);
    } else {
      return callee(std::forward<Plain>(plain)...);
    }
  };
  return detail::invoke_typed(Site{}, function, std::forward<Args>(args)...);
}

}  // namespace atguard
