// The kernel body that moves words along a plan.
#pragma once

#include "cuda/action.h"
#include "cuda/add.h"
#include "cuda/locator.h"

namespace atguard::kernels {

/// A floating Word is added to the table. Any other is copied, blind to its dtype.
template <class Word, class Locate>
struct Move {
  // NOLINTBEGIN(readability-redundant-typename): nvcc compiles this as C++17.
  using Unsigned = typename Locate::Unsigned;
  using Places = typename Locate::Places;
  // NOLINTEND(readability-redundant-typename)
  static constexpr int kInFlight = Locate::kInFlight;

  Word pattern;
  Word* dense;
  Word* table;
  Unsigned words;
  Locate locate;

  ATGUARD_BODY void operator()(Action action, Thread thread) const {
    if (action == Action::None) return;
    if constexpr (kCanAdd<Word>) action = Action::Add;
    // A block takes adjacent words, and so the steps between a thread's words are constants.
    const auto id = static_cast<Unsigned>(thread.id);
    ATGUARD_NO_UNROLL
    for (Unsigned first = id / kBlockThreads * kBlockThreads * kInFlight + id % kBlockThreads;
         first < words; first += kInFlight * static_cast<Unsigned>(thread.count)) {
      Unsigned numbers[kInFlight];
      ATGUARD_UNROLL
      for (int k = 0; k < kInFlight; ++k) {
        const Unsigned number = first + k * kBlockThreads;
        numbers[k] = number < words - 1 ? number : words - 1;
      }
      auto places = locate(numbers, action != Action::FillDense);
      ATGUARD_UNROLL
      for (int k = 1; k < kInFlight; ++k) {
        if (first + k * kBlockThreads >= words) places.table[k] = Locate::kNowhere;
      }
      if (action == Action::Read || action == Action::FillDense) {
        move(dense, places.dense, table, places.table, places, action == Action::FillDense);
      } else {
        move(table, places.table, dense, places.dense, places, action == Action::FillTable);
      }
    }
  }

 private:
  template <class Offsets>
  ATGUARD_BODY void move(Word* to, const Offsets& to_at, const Word* from, const Offsets& from_at,
                         const Places& places, bool fills) const {
    Word loaded[kInFlight];
    ATGUARD_UNROLL
    for (int k = 0; k < kInFlight; ++k) {
      loaded[k] = pattern;
      if (!fills && places.table[k] != Locate::kNowhere) loaded[k] = from[from_at[k]];
    }
    ATGUARD_UNROLL
    for (int k = 0; k < kInFlight; ++k) {
      if (places.table[k] == Locate::kNowhere) continue;
      if constexpr (kCanAdd<Word>) {
        add(to + to_at[k], loaded[k]);
      } else {
        to[to_at[k]] = loaded[k];
      }
    }
  }
};

}  // namespace atguard::kernels
