// A tensor whose kind of device is part of its type.
#pragma once

#include <ATen/TensorOperators.h>
#include <atguard/detail/export.h>
#include <atguard/detail/operands.h>
#include <atguard/devices.h>

namespace atguard {

struct Cpu {
  static constexpr const char* kName = "Cpu";
  static c10::DeviceType type() { return c10::kCPU; }
};

struct Cuda {
  static constexpr const char* kName = "Cuda";
  static c10::DeviceType type() { return c10::kCUDA; }
};

/// The kind of best_device(). It differs from Cpu as a type even where it is the CPU, so a mix-up
/// does not compile on a laptop either.
struct Accel {
  static constexpr const char* kName = "Accel";
  static c10::DeviceType type() {
    static const c10::DeviceType kBest = best_device().type();
    return kBest;
  }
};

namespace detail {

[[noreturn]] ATGUARD_API void throw_wrong_device(const at::Tensor& tensor, const char* kind,
                                                 c10::DeviceType type, Site site);

/// -1 is the current GPU. The CPU has no ordinal.
template <class D>
c10::Device device_of(c10::DeviceIndex ordinal) {
  return D::type() == c10::kCPU ? c10::Device{c10::kCPU} : c10::Device{D::type(), ordinal};
}

}  // namespace detail

/// The size of an at::Tensor, and like it a handle. `D` is Cpu, Cuda or Accel. Which GPU a tensor
/// is on is left to run time. Use it for activations: Module::to moves parameters in place, which
/// would leave a typed one stale.
template <class D>
class TensorOn {
 public:
  /// Undefined, like at::Tensor{}.
  TensorOn() = default;

  /// @throws DeviceError if the tensor is somewhere else. It does not move it.
  explicit TensorOn(at::Tensor tensor, Site site = Site::current()) : tensor_(std::move(tensor)) {
    if (tensor_.defined() && tensor_.device().type() != D::type()) {
      detail::throw_wrong_device(tensor_, D::kName, D::type(), site);
    }
  }

  /// Exists to refuse in plain words.
  template <class Other>
  TensorOn(const TensorOn<Other>& /*other*/) {
    detail::one_device<TensorOn, TensorOn<Other>>();
  }

  template <class To>
  [[nodiscard("to() returns the moved tensor, and leaves this one where it is")]] TensorOn<To> to(
      c10::DeviceIndex ordinal = -1, bool non_blocking = false) const {
    const bool there = ordinal < 0 && device().type() == To::type();
    const c10::Device target = there ? device() : detail::device_of<To>(ordinal);
    return TensorOn<To>{tensor_.to(target, scalar_type(), non_blocking)};
  }
  [[nodiscard]] TensorOn to(at::ScalarType dtype) const { return TensorOn{tensor_.to(dtype)}; }

  const at::Tensor& unwrap() const { return tensor_; }

  bool defined() const { return tensor_.defined(); }
  c10::Device device() const { return tensor_.device(); }
  at::ScalarType scalar_type() const { return tensor_.scalar_type(); }
  at::TensorOptions options() const { return tensor_.options(); }
  at::IntArrayRef sizes() const { return tensor_.sizes(); }
  int64_t size(int64_t dim) const { return tensor_.size(dim); }
  int64_t dim() const { return tensor_.dim(); }
  int64_t numel() const { return tensor_.numel(); }

  TensorOn operator[](int64_t position) const { return TensorOn{tensor_[position]}; }
  TensorOn view(at::IntArrayRef sizes) const { return TensorOn{tensor_.view(sizes)}; }
  TensorOn reshape(at::IntArrayRef sizes) const { return TensorOn{tensor_.reshape(sizes)}; }
  TensorOn sum() const { return TensorOn{tensor_.sum()}; }
  TensorOn mean() const { return TensorOn{tensor_.mean()}; }
  TensorOn detach() const { return TensorOn{tensor_.detach()}; }
  TensorOn grad() const { return TensorOn{tensor_.grad()}; }
  void backward() const { tensor_.backward(); }

  /// Copies one value to the host, from any device.
  template <class T>
  T item() const {
    return tensor_.item<T>();
  }

  template <class T>
  T* data_ptr() const {
    return on_host().template data_ptr<T>();
  }

  template <class T, size_t kDims>
  at::TensorAccessor<T, kDims> accessor() const& {
    return on_host().template accessor<T, kDims>();
  }
  template <class T, size_t kDims>
  at::TensorAccessor<T, kDims> accessor() && = delete;

 private:
  const at::Tensor& on_host() const {
    static_assert(
        std::is_same_v<D, Cpu>,
        "atguard: the host can read only a TensorOn<Cpu>; call .to<atguard::Cpu>() first");
    return tensor_;
  }

  at::Tensor tensor_;
};

template <class D>
TensorOn<D> operator-(const TensorOn<D>& a) {
  return TensorOn<D>{-a.unwrap()};
}

template <class D>
std::ostream& operator<<(std::ostream& out, const TensorOn<D>& tensor) {
  return out << tensor.unwrap();
}

namespace detail {

/// Each side is a tensor or a number, and one is typed. A plain tensor, such as a parameter, is
/// left to the checks at run time.
template <class A, class B>
concept Operands =
    Typed<A> && AnyTensor<A> && (AnyTensor<B> || std::is_convertible_v<B, at::Scalar>);

}  // namespace detail

#define ATGUARD_BINARY_OPERATOR(op)                                         \
  template <class A, class B>                                               \
    requires detail::Operands<A, B> || detail::Operands<B, A>               \
  auto operator op(const A& a, const B& b) {                                \
    return detail::invoke_typed(                                            \
        Site{}, [](const auto& x, const auto& y) { return x op y; }, a, b); \
  }
#define ATGUARD_ARITHMETIC_OPERATOR(op, method)                                               \
  ATGUARD_BINARY_OPERATOR(op)                                                                 \
  template <class D, class B>                                                                 \
    requires detail::Operands<TensorOn<D>, B>                                                 \
  TensorOn<D>& operator op## = (TensorOn<D> & a, const B& b) {                                \
    if constexpr (detail::one_device<TensorOn<D>, B>()) a.unwrap().method(detail::unwrap(b)); \
    return a;                                                                                 \
  }

ATGUARD_ARITHMETIC_OPERATOR(+, add_)
ATGUARD_ARITHMETIC_OPERATOR(-, sub_)
ATGUARD_ARITHMETIC_OPERATOR(*, mul_)
ATGUARD_ARITHMETIC_OPERATOR(/, div_)
ATGUARD_BINARY_OPERATOR(==)
ATGUARD_BINARY_OPERATOR(!=)
ATGUARD_BINARY_OPERATOR(<)
ATGUARD_BINARY_OPERATOR(<=)
ATGUARD_BINARY_OPERATOR(>)
ATGUARD_BINARY_OPERATOR(>=)

#undef ATGUARD_ARITHMETIC_OPERATOR
#undef ATGUARD_BINARY_OPERATOR

}  // namespace atguard
