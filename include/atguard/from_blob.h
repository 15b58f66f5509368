// at::from_blob, after a look at where the memory really is.
#pragma once

#include <ATen/ops/from_blob.h>
#include <atguard/detail/export.h>
#include <atguard/detail/scope.h>

namespace atguard {
namespace detail {

/// @throws DeviceError unless `data` can be addressed from the device in `options`.
ATGUARD_API void check_pointer(const void* data, at::IntArrayRef sizes,
                               const at::TensorOptions& options, Site site);

}  // namespace detail

inline at::Tensor from_blob(void* data, at::IntArrayRef sizes,
                            const at::TensorOptions& options = {}, Site site = Site::current()) {
  detail::check_pointer(data, sizes, options, site);
  return at::from_blob(data, sizes, options);
}

inline at::Tensor from_blob(void* data, at::IntArrayRef sizes, at::IntArrayRef strides,
                            const at::TensorOptions& options = {}, Site site = Site::current()) {
  detail::check_pointer(data, sizes, options, site);
  return at::from_blob(data, sizes, strides, options);
}

/// After an error the memory is still the caller's: `deleter` is not called.
inline at::Tensor from_blob(void* data, at::IntArrayRef sizes, std::function<void(void*)> deleter,
                            const at::TensorOptions& options = {}, Site site = Site::current()) {
  detail::check_pointer(data, sizes, options, site);
  return at::from_blob(data, sizes, std::move(deleter), options);
}

inline at::Tensor from_blob(void* data, at::IntArrayRef sizes, at::IntArrayRef strides,
                            const std::function<void(void*)>& deleter,
                            const at::TensorOptions& options = {}, Site site = Site::current()) {
  detail::check_pointer(data, sizes, options, site);
  return at::from_blob(data, sizes, strides, deleter, options);
}

}  // namespace atguard
