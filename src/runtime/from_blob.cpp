#include <ATen/Context.h>
#include <atguard/from_blob.h>
#include <fmt/format.h>

#include "src/device/backend.h"
#include "src/diagnosis/devices.h"

namespace atguard::detail {

void check_pointer(const void* data, at::IntArrayRef sizes, const at::TensorOptions& options,
                   Site site) {
  const c10::Device claimed = options.device();
  if (data == nullptr || (!claimed.is_cpu() && !claimed.is_cuda())) return;
  // Without CUDA kernels there is no way to ask a GPU.
  if (backend() == nullptr && (claimed.is_cpu() || at::hasCUDA())) return;
  const std::optional<c10::Device> actual =
      backend() != nullptr ? backend()->locate(data) : c10::kCPU;
  // Given no ordinal, ATen takes the pointer's.
  const bool any_ordinal = !claimed.has_index() || claimed.is_cpu();
  if (!actual || *actual == claimed || (any_ordinal && actual->type() == claimed.type())) return;

  const at::ScalarType dtype = c10::typeMetaToScalarType(options.dtype());
  raise_device_error(
      fmt::format("data is on {}, but options say {}", actual->str(), claimed.str()),
      {"from_blob",
       {{"data", "", *actual, sizes.vec(), dtype, true},
        {"options", "", claimed, sizes.vec(), dtype, false}},
       fmt::format(
           "the device option describes the memory and does not copy it; pass {}, then call to({})",
           actual->str(), claimed.str()),
       Origin{site}.describe()});
}

}  // namespace atguard::detail
