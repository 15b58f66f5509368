// What the CPU kernels assume of the caches.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace atguard::cpu {

inline constexpr int64_t kCacheLine = 64;
/// This much stays in the first-level cache.
inline constexpr int64_t kNearBytes = 16 << 10;
/// A table beyond this size is unlikely to be in a core's own cache.
inline constexpr int64_t kCachedBytes = 512 << 10;
/// How many bytes ahead a sequential stream is prefetched.
inline constexpr int64_t kStreamAhead = 4096;

/// How many rows ahead scattered ones are prefetched: about as many bytes, whatever their length.
inline int64_t rows_ahead(int64_t row_bytes) {
  if (row_bytes <= kCacheLine) return 64;
  if (row_bytes <= 256) return 16;
  return row_bytes <= 1024 ? 6 : 2;
}

/// The offset need not have been checked. The processor follows a long row by itself.
inline void prefetch_row(const std::byte* table, uint64_t offset, int64_t row_bytes) {
  const auto fetch = [&](int64_t at) {
    __builtin_prefetch(
        reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(table) + offset + at));
  };
  const int64_t bytes = row_bytes <= 2048 ? row_bytes : 512;
  fetch(0);
  for (int64_t at = kCacheLine; at < bytes; at += kCacheLine) fetch(at);
  if (bytes > 8) fetch(bytes - 1);
}

}  // namespace atguard::cpu
