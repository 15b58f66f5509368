// A module whose kind of device is part of its type.
#pragma once

#include <atguard/call.h>

namespace atguard {

/// `Holder` is a torch::nn module holder, or a pointer to a module.
template <class D, class Holder>
class ModuleOn {
 public:
  /// Moves the module, to the current GPU unless `ordinal` names another.
  explicit ModuleOn(Holder module, c10::DeviceIndex ordinal = -1) : module_(std::move(module)) {
    module_->to(detail::device_of<D>(ordinal));
  }

  /// Every tensor must be a TensorOn<D>.
  template <class... Args>
  decltype(auto) forward(Args&&... args) {
    constexpr bool kAllHere = (is_here<std::remove_cvref_t<Args>>() && ...);
    static_assert(kAllHere,
                  "atguard: this module takes only a TensorOn of its own device; move the input "
                  "with .to<Device>()");
    if constexpr (kAllHere) {
      return call(module_, std::forward<Args>(args)...);
    } else {
      return TensorOn<D>{};
    }
  }

  template <class... Args>
  decltype(auto) operator()(Args&&... args) {
    return forward(std::forward<Args>(args)...);
  }

  /// For parameters(), train() and the like.
  Holder& operator->() { return module_; }
  const Holder& unwrap() const { return module_; }

 private:
  template <class T>
  static consteval bool is_here() {
    return detail::Typed<T> ? std::is_same_v<detail::KindOf<T>, D> : !AnyTensor<T>;
  }

  Holder module_;
};

/// auto net = atguard::on<atguard::Accel>(Net{});
template <class D, class Holder>
[[nodiscard]] ModuleOn<D, Holder> on(Holder module, c10::DeviceIndex ordinal = -1) {
  return ModuleOn<D, Holder>{std::move(module), ordinal};
}

}  // namespace atguard
