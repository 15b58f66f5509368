// Every kernel that atguard launches, as a value that either launcher can run.
#pragma once

#include <variant>

#include "cuda/move.h"
#include "cuda/summary.h"

namespace atguard::kernels {

/// A move that obeys the verdict of the scan queued before it.
template <class Word, class Locate>
struct Gated {
  /// Without one the gate is open.
  const Verdict* verdict;
  Action if_good;
  Action if_bad;
  Move<Word, Locate> move;

  ATGUARD_BODY void operator()(Thread thread) const {
    move(verdict != nullptr && verdict->failed != 0 ? if_bad : if_good, thread);
  }
};

/// A move is bound by how many loads are in flight, and 32 registers let a multiprocessor hold all
/// its threads. Four words of 16 bytes need a few more.
template <class Body>
inline constexpr int kMaxRegisters = 128;
template <class Word, class Locate>
inline constexpr int kMaxRegisters<Gated<Word, Locate>> = sizeof(Word) == 16 ? 40 : 32;

/// From the fastest to the one that fits every plan.
using Line = Locator<int32_t, 1, 1>;
using Plane = Locator<int32_t, 2, 1>;
using Space = Locator<int32_t, 4, kMaxOperands>;
using HugeSpace = Locator<int64_t, 4, kMaxOperands>;

template <class... Words>
using KernelOver =
    std::variant<Reset, Scan, Summarize, ScanAndSummarize, Gated<Words, Line>...,
                 Gated<Words, Plane>..., Gated<Words, Space>..., Gated<Words, HugeSpace>...>;
using Kernel = KernelOver<uint8_t, uint16_t, uint32_t, uint64_t, Vector<uint32_t>, float,
                          Vector<float>, Vector<c10::Half>, Vector<c10::BFloat16>>;

// CUDA passes at most 4 KiB of arguments to a kernel on every architecture.
static_assert(sizeof(Kernel) <= 4096);

}  // namespace atguard::kernels
