// Checks of an index tensor on its own, outside any op.
#pragma once

#include <ATen/core/Tensor.h>
#include <atguard/detail/export.h>
#include <atguard/detail/scope.h>

namespace atguard {
namespace detail {
struct Access;
}

/// For kernels of your own: returns only if every value of an int32 or int64 tensor lies in
/// [0, size). It waits for the verdict in both modes, because nothing else stops your kernel.
/// @throws IndexError
ATGUARD_API void check_indices(const at::Tensor& index, int64_t size, Site site = Site::current());

/// A private copy of an index tensor, checked once against [0, size). A drop-in op takes it in
/// place of the tensor, and neither scans nor waits, forward or backward, as long as the indexed
/// dimension is at least `size` long. Copies of an Indices share their memory.
class ATGUARD_API Indices {
 public:
  /// Waits for the verdict. @throws IndexError
  Indices(const at::Tensor& index, int64_t size, Site site = Site::current());

  c10::IntArrayRef sizes() const { return values_.sizes(); }
  c10::Device device() const { return values_.device(); }

 private:
  friend struct detail::Access;
  at::Tensor values_;
};

}  // namespace atguard
