#include "src/diagnosis/devices.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "src/diagnosis/origins.h"
#include "src/diagnosis/stock_type.h"
#include "src/diagnosis/watched.h"
#include "src/support/tensors_in.h"

namespace atguard {
namespace {

/// ATen has no type for these errors, only its many ways of wording them.
bool blames_devices(const c10::Error& error) {
  if (dynamic_cast<const DeviceError*>(&error) != nullptr) return true;
  if (dynamic_cast<const c10::OutOfMemoryError*>(&error) != nullptr ||
      dynamic_cast<const c10::AcceleratorError*>(&error) != nullptr ||
      error.msg().starts_with("atguard")) {
    return false;
  }
  std::string text = error.msg();
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::tolower(c); });
  const auto says = [&](std::string_view words) { return text.find(words) != std::string::npos; };
  // Convolution names each side's backend as part of its type.
  if (says("input type (") && says("cuda")) {
    return text.find("cuda") == text.rfind("cuda");
  }
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{
          "same device", "different device", "two devices", "expected device", "on device",
          "device type", "devicetype", "is_cuda()", "cuda device", "cuda tensor", "cpu tensor",
          "cpu scalar", "on cpu", "on the cpu", "on cuda", "on gpu", "same gpu", "cuda backend",
          "cpu backend"},
      says);
}

/// A tensor that is trained, or a view of one.
bool is_parameter(const at::Tensor& tensor) {
  const at::TensorBase& base = tensor.is_view() ? tensor._base() : tensor;
  return base.is_leaf() && base.requires_grad();
}

std::string remedy(const detail::NamedTensor& stray, c10::Device home) {
  const auto& [name, tensor] = stray;
  const Role role = role_of(tensor);
  const History history = history_of(tensor);
  if (role.kind == Role::Kind::Gradient) {
    return fmt::format(
        "the gradient of {0} is on {1}, so a tensor computed from {0} before the move to {2} is "
        "probably still in use; compute it inside forward",
        role.name, tensor.device().str(), home.str());
  }
  if (role.kind == Role::Kind::Member) {
    return fmt::format("{} is still on {}; call to({}) on the model", role.name,
                       tensor.device().str(), home.str());
  }
  if (history.dropped_transfer) {
    return fmt::format(
        "to() returns a new tensor, and its result was dropped{}{}; write x = x.to(device)",
        history.dropped_transfer->empty() ? "" : " at ", *history.dropped_transfer);
  }
  if (is_parameter(tensor) && watching()) {
    return fmt::format(
        "{} belongs to no registered parameter of the watched model, so to() missed it; pass its "
        "owner to register_module or register_parameter",
        name);
  }
  return fmt::format(
      "create {0} on {1}, or move it there; to() returns a new tensor, so write x = x.to(device)",
      name, home.str());
}

}  // namespace

c10::Device home_of(const detail::NamedTensors& tensors) {
  c10::Device home = tensors.empty() ? c10::kCPU : tensors.front().tensor.device();
  int64_t most = 0;
  for (const detail::NamedTensor& candidate : tensors) {
    const c10::Device device = candidate.tensor.device();
    if (device.is_cpu()) continue;
    const int64_t count = std::ranges::count(
        tensors, device, [](const detail::NamedTensor& other) { return other.tensor.device(); });
    if (count > most) {
      most = count;
      home = device;
    }
  }
  return home;
}

Placement placement_of(std::string name, std::string role, const at::Tensor& tensor, bool odd) {
  return {std::move(name),      std::move(role),
          tensor.device(),      tensor.is_nested() ? std::vector<int64_t>{} : tensor.sizes().vec(),
          tensor.scalar_type(), odd};
}

std::string tabulate(const std::vector<Placement>& placements) {
  size_t width = 0;
  for (const Placement& placement : placements) width = std::max(width, placement.name.size());
  std::string text;
  for (const auto& [name, role, device, shape, dtype, odd] : placements) {
    text += fmt::format("\n  {} {:{}}  {:6}", odd ? '>' : ' ', name, width, device.str());
    if (dtype != at::ScalarType::Undefined) {
      text += fmt::format("  {}[{}]", c10::toString(dtype), fmt::join(shape, ", "));
    }
    if (!role.empty()) text += fmt::format("  ({})", role);
  }
  return text;
}

void raise_device_error(std::string_view headline, DeviceError::Facts facts) {
  std::string message =
      fmt::format("atguard::DeviceError: {}: {}\n  hint: {}", facts.op, headline, facts.hint);
  if (!facts.site.empty()) message += "\n  at " + facts.site;
  throw DeviceError{std::move(message), std::move(facts)};
}

void raise_mixed_devices(std::string op, const detail::NamedTensors& tensors,
                         const Origin& origin) {
  const c10::Device home = home_of(tensors);
  const auto away = [&](const detail::NamedTensor& named) { return named.tensor.device() != home; };
  const auto away_and_no_scalar = [&](const detail::NamedTensor& named) {
    return away(named) && (named.tensor.dim() > 0 || !named.tensor.is_cpu());
  };
  // Many ops take a 0-dim CPU tensor, so one is blamed only if nothing else is away.
  const bool spare_scalars = std::ranges::any_of(tensors, away_and_no_scalar);
  const auto odd = [&](const detail::NamedTensor& named) {
    return spare_scalars ? away_and_no_scalar(named) : away(named);
  };

  DeviceError::Facts facts{std::move(op), {}, {}, origin.describe()};
  for (const detail::NamedTensor& named : tensors) {
    const Role role = role_of(named.tensor);
    const char* prefix = role.kind == Role::Kind::Gradient ? "the gradient of " : "";
    facts.tensors.push_back(placement_of(named.name, prefix + role.name, named.tensor, odd(named)));
  }
  const auto spoken = [](const Placement& placement) {
    return placement.role.empty() ? placement.name : placement.role;
  };
  const auto stray = std::ranges::find_if(tensors, odd);
  const Placement& first = facts.tensors[stray - tensors.begin()];
  auto anchor = std::ranges::find_if(facts.tensors, [&](const Placement& other) {
    return other.device == home && !other.role.empty();
  });
  if (anchor == facts.tensors.end())
    anchor = std::ranges::find(facts.tensors, home, &Placement::device);

  std::string headline =
      fmt::format("{} is on {}, but {} is on {}{}", spoken(first), first.device.str(),
                  spoken(*anchor), home.str(), tabulate(facts.tensors));
  if (const History history = history_of(stray->tensor); !history.made_by.empty()) {
    headline += fmt::format("\n  {} was made by {}", first.name, history.made_by);
  }
  facts.hint = remedy(*stray, home);
  raise_device_error(headline, std::move(facts));
}

void explain_if_devices_differ(const c10::Error& error, std::string_view op,
                               const c10::FunctionSchema& schema,
                               c10::ArrayRef<c10::IValue> arguments) {
  detail::NamedTensors tensors;
  bool mixed = false;
  for (size_t i = 0; i < arguments.size(); ++i) {
    for_each_tensor(arguments[i], [&](const at::Tensor& tensor, int item) {
      const std::string& name = schema.arguments()[i].name();
      tensors.push_back({item < 0 ? name : fmt::format("{}[{}]", name, item), tensor});
      mixed |= tensor.device() != tensors.front().tensor.device();
    });
  }
  if (!mixed || !blames_devices(error)) return;
  const StockType stock = type_of_caught_error();
  try {
    raise_mixed_devices(std::string{op}, tensors, Origin::here());
  } catch (const DeviceError& explained) {
    throw_in_place_of(stock, explained);
  }
}

}  // namespace atguard
