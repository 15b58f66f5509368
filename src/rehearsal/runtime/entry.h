// The exported functions that bear NVIDIA's names. Each passes its arguments on unread: to the
// simulation, or in a process without LibTorch to NVIDIA's own function.
#pragma once

#include <atguard/detail/export.h>

#include <array>
#include <atomic>
#include <cstdint>

namespace atguard::rehearsal {

using Word = uintptr_t;
/// None of these functions takes a floating-point value, or more than this many words in registers
/// and on the stack. A callee ignores those beyond its own.
using Words = std::array<Word, 24>;

struct Entry {
  const char* name;
  /// The library's code for "not supported".
  Word refusal;
  std::atomic<void*> simulated{nullptr};
  std::atomic<void*> real{nullptr};
};

ATGUARD_API Word call(Entry& entry, const Words& words);

}  // namespace atguard::rehearsal

#define ATGUARD_FOUR(type, x) type x##0, type x##1, type x##2, type x##3
#define ATGUARD_WORDS(type)                                                                   \
  ATGUARD_FOUR(type, a), ATGUARD_FOUR(type, b), ATGUARD_FOUR(type, c), ATGUARD_FOUR(type, d), \
      ATGUARD_FOUR(type, e), ATGUARD_FOUR(type, f)

#define ATGUARD_ENTRY(name, refusal)                                  \
  extern "C" ATGUARD_API uintptr_t name(ATGUARD_WORDS(uintptr_t)) {   \
    static constinit atguard::rehearsal::Entry entry{#name, refusal}; \
    return call(entry, {ATGUARD_WORDS()});                            \
  }
