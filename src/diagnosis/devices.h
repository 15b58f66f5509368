// Errors about tensors on different devices.
#pragma once

#include <ATen/core/function_schema.h>
#include <ATen/core/stack.h>
#include <atguard/detail/named_tensors.h>
#include <atguard/errors.h>

#include "src/diagnosis/origin.h"

namespace atguard {

/// Where a group of tensors belongs: the GPU that holds most of them, or else the first one's
/// device.
c10::Device home_of(const detail::NamedTensors& tensors);

Placement placement_of(std::string name, std::string role, const at::Tensor& tensor, bool odd);

/// One line for each, aligned, and each after a line break.
std::string tabulate(const std::vector<Placement>& placements);

[[noreturn]] void raise_device_error(std::string_view headline, DeviceError::Facts facts);

/// `tensors` are on more than one device.
[[noreturn]] void raise_mixed_devices(std::string op, const detail::NamedTensors& tensors,
                                      const Origin& origin);

/// For a handler of `error`, which an op threw on these arguments: throws a DeviceError in its
/// place if their devices are the reason.
void explain_if_devices_differ(const c10::Error& error, std::string_view op,
                               const c10::FunctionSchema& schema,
                               c10::ArrayRef<c10::IValue> arguments);

}  // namespace atguard
