#pragma once

#include <cstring>

#include "src/cpu/f16c.h"
#include "src/cpu/loops.h"

namespace atguard::cpu {

/// A row op made of an element op, which is called as each.apply<Pace>(table element, dense
/// element), and says with `kPaced` whether the pace matters. A row has `kCount` elements, or with
/// 0 as many as `count` says.
template <class Each, int64_t kCount>
struct ElementRow {
  using Table = Each::Table;
  using Dense = Each::Dense;
  static constexpr Action kAction = Each::kAction;
  static constexpr int64_t kWidth = kCount * int64_t{sizeof(Table)};
  static constexpr bool kPacked = kAction == Action::Add && !Each::kPaced;

  Each each;
  int64_t count;

  int64_t bytes() const { return kCount == 0 ? count * int64_t{sizeof(Table)} : kWidth; }

  Doubt operator()(std::byte* table, std::byte* dense) const {
    auto* const kept = reinterpret_cast<Table*>(table);
    const auto* const terms = reinterpret_cast<const Dense*>(dense);
    const int64_t length = kCount == 0 ? count : kCount;
    if constexpr (kCount == 0 && Each::kPaced) {
      if (length >= kChunk) return over_chunks(kept, terms);
    }
    return over<Pace::Singly>(kept, terms, length);
  }

  /// For a row of one element, in a loop over whole chunks.
  Doubt in_vectors(std::byte* table, std::byte* dense) const
    requires(kCount == 1 && Each::kPaced)
  {
    return each.template apply<Pace::InVectors>(*reinterpret_cast<Table*>(table),
                                                *reinterpret_cast<const Dense*>(dense));
  }

  template <Pace kPace>
  Doubt over(Table* __restrict kept, const Dense* __restrict terms, int64_t length) const {
    Doubt doubt = 0;
    const auto apply = [&](int64_t i) { doubt |= each.template apply<kPace>(kept[i], terms[i]); };
    if constexpr (kPace == Pace::InVectors) {
      if constexpr (kAction == Action::Add && std::is_same_v<Table, Float16>) {
        if (const std::optional<bool> nan = add_in_hardware(kept, terms, length))
          return Doubt{*nan};
      }
      in_vectors_over(length, apply);
    } else {
      for (int64_t i = 0; i < length; ++i) apply(i);
    }
    return doubt;
  }

  /// The last chunk may overlap the one before, so it is worked out on a copy.
  Doubt over_chunks(Table* kept, const Dense* terms) const {
    const int64_t whole = count / kChunk * kChunk;
    if (whole == count) return over<Pace::InVectors>(kept, terms, whole);
    std::array<Table, kChunk> last;
    std::memcpy(last.data(), kept + count - kChunk, sizeof(last));
    const Doubt doubt = over<Pace::InVectors>(last.data(), terms + count - kChunk, kChunk) |
                        over<Pace::InVectors>(kept, terms, whole);
    std::memcpy(kept + count - kChunk, last.data(), sizeof(last));
    return doubt;
  }
};

template <class Each>
bool with_element_kernel(const Each& each, const Plan& plan, UseKernel use) {
  const int64_t count = plan.row_bytes / plan.element_bytes;
  return count == 1 ? use(KernelOf{ElementRow<Each, 1>{each, count}})
                    : use(KernelOf{ElementRow<Each, 0>{each, count}});
}

}  // namespace atguard::cpu
