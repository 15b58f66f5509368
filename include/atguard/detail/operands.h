// Takes the device types off a call's arguments, and puts them back on its results.
#pragma once

#include <ATen/core/Tensor.h>
#include <atguard/detail/scope.h>
#include <atguard/indices.h>

#include <functional>
#include <optional>
#include <tuple>
#include <type_traits>
#include <vector>

namespace atguard {

template <class D>
class TensorOn;

namespace detail {

/// The device type of a value that has none, and of values that disagree.
struct Untyped {};
template <class First>
struct Mixed : std::type_identity<First> {};
template <class D>
inline constexpr bool kIsMixed = false;
template <class D>
inline constexpr bool kIsMixed<Mixed<D>> = true;

template <class... Kinds>
struct Common : std::type_identity<Untyped> {};
template <class First, class... Others>
struct Common<First, Others...> {
  using Rest = Common<Others...>::type;
  using type = std::conditional_t<
      std::is_same_v<First, Untyped>, Rest,
      std::conditional_t<std::is_same_v<Rest, Untyped> || std::is_same_v<Rest, First>, First,
                         Mixed<First>>>;
};

template <class T>
struct Kind : std::type_identity<Untyped> {};
template <class D>
struct Kind<TensorOn<D>> : std::type_identity<D> {};
template <class T>
struct Kind<std::optional<T>> : Kind<T> {};
template <class T>
struct Kind<std::vector<T>> : Kind<T> {};

/// The one device type among some arguments.
template <class... Args>
using KindOf = Common<typename Kind<std::remove_cvref_t<Args>>::type...>::type;

template <class T>
concept Typed = !std::is_same_v<KindOf<T>, Untyped>;

template <class... Args>
constexpr bool one_device() {
  constexpr bool kOneDevice = !kIsMixed<KindOf<Args...>>;
  static_assert(kOneDevice,
                "atguard: these tensors are on different devices; move one with .to<Device>()");
  return kOneDevice;
}

struct Access {
  static const at::Tensor& values(const Indices& indices) { return indices.values_; }
};

template <class T>
decltype(auto) unwrap(T&& value) {
  using Plain = std::remove_cvref_t<T>;
  if constexpr (!Typed<T>) {
    return std::forward<T>(value);
  } else if constexpr (requires { value.unwrap(); }) {
    return value.unwrap();
  } else if constexpr (requires { value.has_value(); }) {
    return value ? std::optional<at::Tensor>{value->unwrap()} : std::nullopt;
  } else {
    std::vector<at::Tensor> tensors;
    tensors.reserve(value.size());
    for (const typename Plain::value_type& item : value) tensors.push_back(item.unwrap());
    return tensors;
  }
}

/// Gives each tensor in a result the type TensorOn<D>, which checks its device.
template <class D, class Result>
auto rewrap(Result&& result, Site site) {
  using Plain = std::remove_cvref_t<Result>;
  if constexpr (std::is_same_v<Plain, at::Tensor>) {
    return TensorOn<D>{std::forward<Result>(result), site};
  } else if constexpr (std::is_same_v<Plain, std::vector<at::Tensor>>) {
    std::vector<TensorOn<D>> typed;
    typed.reserve(result.size());
    for (const at::Tensor& item : result) typed.emplace_back(item, site);
    return typed;
  } else if constexpr (requires { typename std::tuple_size<Plain>::type; }) {
    return std::apply([&](auto&... items) { return std::make_tuple(rewrap<D>(items, site)...); },
                      result);
  } else {
    return std::forward<Result>(result);
  }
}

/// Calls a function of plain tensors. If any argument is typed, so is the result.
template <class Function, class... Args>
decltype(auto) invoke_typed(Site site, const Function& function, Args&&... args) {
  using D = KindOf<Args...>;
  if constexpr (!one_device<Args...>()) {
    // A plausible result keeps the compiler from piling more errors on that one.
    return TensorOn<typename D::type>{};
  } else if constexpr (std::is_same_v<D, Untyped> ||
                       std::is_void_v<decltype(function(unwrap(std::forward<Args>(args))...))>) {
    return function(unwrap(std::forward<Args>(args))...);
  } else {
    return rewrap<D>(function(unwrap(std::forward<Args>(args))...), site);
  }
}

}  // namespace detail

/// What a drop-in op takes for a tensor: an at::Tensor or a TensorOn.
template <class T>
concept AnyTensor = std::is_convertible_v<const T&, const at::Tensor&> ||
                    std::is_same_v<std::remove_cv_t<T>, TensorOn<detail::KindOf<T>>>;

/// What it takes for an index: those, or Indices.
template <class T>
concept AnyIndex = AnyTensor<T> || std::is_same_v<T, Indices>;

}  // namespace atguard
