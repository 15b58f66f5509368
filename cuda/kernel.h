// Every kernel that atguard launches, as a value that either launcher can run.
#pragma once

#include <variant>

#include "cuda/move.h"
#include "cuda/summary.h"

namespace atguard::kernels {

/// A move that obeys the verdict of the scan queued before it.
template <class Word, class Offset>
struct Gated {
  /// Without a verdict the gate is open. With operands, a shut gate also writes the summary,
  /// which saves a launch on every call.
  Scan scan;
  Action if_good;
  Action if_bad;
  Move<Word, Offset> move;

  ATGUARD_BODY void operator()(Thread thread) const {
    const bool bad = scan.verdict != nullptr && scan.verdict->failed != 0;
    if (bad && scan.operand_count != 0) Summary::run(scan, thread);
    move(bad ? if_bad : if_good, thread);
  }
};

template <class... Words>
using KernelOver = std::variant<Reset, Scan, Gated<Words, int32_t>..., Gated<Words, int64_t>...>;
using Kernel = KernelOver<uint8_t, uint16_t, uint32_t, uint64_t, Vector<uint64_t>>;

// CUDA passes at most 4 KiB of arguments to a kernel on every architecture.
static_assert(sizeof(Kernel) <= 4096);

inline constexpr int kBlockThreads = 256;

}  // namespace atguard::kernels
