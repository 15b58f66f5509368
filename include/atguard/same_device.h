#pragma once

#include <atguard/detail/export.h>
#include <atguard/detail/named_tensors.h>
#include <atguard/detail/scope.h>

#include <string_view>

/// Throws a DeviceError that names the expressions unless all tensors in them are on one device.
/// Takes tensors, optionals, containers and modules, and evaluates each once. There is no
/// exemption for 0-dim tensors: it is meant for code that hands out their pointers.
#define ATGUARD_CHECK_SAME_DEVICE(...) \
  ::atguard::detail::check_same_device(::atguard::Site::current(), #__VA_ARGS__, __VA_ARGS__)

namespace atguard::detail {

/// `groups` holds the tensors of each expression in `expressions`.
ATGUARD_API void check_same_device_groups(c10::ArrayRef<NamedTensors> groups,
                                          std::string_view expressions, Site site);

template <class... Values>
void check_same_device(Site site, std::string_view expressions, const Values&... values) {
  check_same_device_groups({named_tensors(values)...}, expressions, site);
}

}  // namespace atguard::detail
