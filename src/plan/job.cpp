#include "src/plan/job.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ops/empty.h>
#include <sys/mman.h>

namespace atguard {

at::Tensor allocate(at::IntArrayRef sizes, const at::Tensor& like) {
  if (!like.is_cpu()) return at::empty(sizes, like.options());
  at::Tensor tensor{at::detail::empty_cpu(sizes, like.scalar_type())};

  // Faulting fresh memory in 4 KiB at a time takes longer than filling it, and all of this memory
  // is about to be written. The advice is free to fail.
  constexpr uintptr_t kHugePage = 2 << 20;
  if (tensor.nbytes() >= 2 * kHugePage) {
    std::byte* const begin = writable(tensor);
    const uintptr_t skipped = -reinterpret_cast<uintptr_t>(begin) % kHugePage;
    madvise(begin + skipped, (tensor.nbytes() - skipped) / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
  return tensor;
}

}  // namespace atguard
