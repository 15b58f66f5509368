// Lists the tensors inside a value, without including the headers of the types it understands.
#pragma once

#include <ATen/core/Tensor.h>

#include <iterator>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

namespace atguard::detail {

struct NamedTensor {
  std::string name;
  at::Tensor tensor;
};
using NamedTensors = std::vector<NamedTensor>;

inline std::string member_name(const std::string& owner, const std::string& member) {
  return owner.empty() ? member : owner + "." + member;
}

template <class T>
void collect(NamedTensors& found, const std::string& name, const T& value);

template <class Entries>
void collect_members(NamedTensors& found, const std::string& owner, const Entries& entries) {
  for (const auto& entry : entries) {
    if constexpr (requires { entry.key(); }) {
      collect(found, member_name(owner, entry.key()), entry.value());  // torch::nn
    } else {
      collect(found, member_name(owner, entry.name), entry.value);  // TorchScript
    }
  }
}

/// Takes a tensor, a TensorOn or a module; or an optional, pointer, container, map or tuple of
/// them.
template <class T>
void collect(NamedTensors& found, const std::string& name, const T& value) {
  if constexpr (std::is_convertible_v<const T&, at::Tensor>) {
    if (const at::Tensor& tensor = value; tensor.defined()) found.push_back({name, tensor});
  } else if constexpr (requires { value.unwrap(); }) {
    collect(found, name, value.unwrap());
  } else if constexpr (requires { value.named_parameters(); }) {
    collect_members(found, name, value.named_parameters());
    collect_members(found, name, value.named_buffers());
  } else if constexpr (requires { *value; }) {
    if (value) collect(found, name, *value);
  } else if constexpr (requires { typename T::mapped_type; }) {
    for (const auto& [key, item] : value) collect(found, c10::str(name, '[', key, ']'), item);
  } else if constexpr (requires { std::begin(value); }) {
    size_t position = 0;
    for (const auto& item : value) collect(found, c10::str(name, '[', position++, ']'), item);
  } else if constexpr (requires { typename std::tuple_size<T>::type; }) {
    size_t position = 0;
    std::apply(
        [&](const auto&... items) {
          (collect(found, c10::str(name, '[', position++, ']'), items), ...);
        },
        value);
  } else {
    static_assert(sizeof(T) == 0, "atguard: expected a tensor, a module, or a container of them");
  }
}

template <class T>
NamedTensors named_tensors(const T& value) {
  NamedTensors found;
  collect(found, "", value);
  return found;
}

}  // namespace atguard::detail
