#include <atguard/tensor_on.h>
#include <fmt/format.h>

#include "src/diagnosis/devices.h"

namespace atguard::detail {

void throw_wrong_device(const at::Tensor& tensor, const char* kind, c10::DeviceType type,
                        Site site) {
  // Operators and call() cannot take a site.
  const Origin origin = site.line() == 0 ? Origin::here() : Origin{site};
  raise_device_error(
      fmt::format("the tensor is on {}, not on {}", tensor.device().str(), c10::Device{type}.str()),
      {fmt::format("TensorOn<{}>", kind),
       {placement_of("tensor", "", tensor, true)},
       fmt::format("a TensorOn checks and does not copy; type the tensor where it is, then call "
                   "to<atguard::{}>()",
                   kind),
       origin.describe()});
}

}  // namespace atguard::detail
