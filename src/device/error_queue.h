#pragma once

#include <map>

#include "src/diagnosis/failure.h"

namespace atguard {

/// Deferred errors in the order of their calls. It keeps the first few, and counts the rest.
struct ErrorQueue {
  static constexpr size_t kKept = 16;

  void add(uint64_t sequence, Failure failure) {
    kept.emplace(sequence, std::move(failure));
    if (kept.size() <= kKept) return;
    kept.erase(std::prev(kept.end()));
    ++dropped;
  }

  std::map<uint64_t, Failure> kept;
  int64_t dropped = 0;
  /// The error of a stream that died while checks were queued on it.
  std::exception_ptr dead_stream;
};

}  // namespace atguard
