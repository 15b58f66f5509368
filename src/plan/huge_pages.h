#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>

namespace atguard {

/// For memory that is about to be written: faulting it in 4 KiB at a time takes longer than filling
/// it. The advice is free to fail.
inline void advise_huge_pages(void* data, size_t bytes) {
  constexpr uintptr_t kHugePage = 2 << 20;
  if (bytes < 2 * kHugePage) return;
  const uintptr_t skipped = -reinterpret_cast<uintptr_t>(data) % kHugePage;
  madvise(static_cast<std::byte*>(data) + skipped, (bytes - skipped) / kHugePage * kHugePage,
          MADV_HUGEPAGE);
}

}  // namespace atguard
