// The 16-bit floats. Unlike c10's conversions these can do without a branch, so that loops over
// them vectorize, and a NaN keeps its payload, as it does in hardware.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <type_traits>

namespace atguard::cpu {

enum class Float16 : uint16_t {};
enum class BFloat16 : uint16_t {};

template <class T>
inline constexpr bool kIsNarrow = std::is_enum_v<T>;

template <class T>
inline constexpr int16_t kInfinityBits = std::is_same_v<T, Float16> ? 0x7C00 : 0x7F80;

/// The type that arithmetic on T is done in.
template <class T>
using Wide = std::conditional_t<kIsNarrow<T>, float, T>;

/// The quickest code for an element differs with whether its loop is vectorized.
enum class Pace : uint8_t { Singly, InVectors };

/// Loops that go `InVectors` cover a multiple of this many elements.
inline constexpr int64_t kChunk = 16;

template <class Step>
void in_vectors_over(int64_t length, const Step& step) {
  // GCC would unroll a single chunk, and then fail to vectorize it.
#ifndef __clang__
#pragma GCC unroll 1
#endif
  for (int64_t i = 0; i < length; ++i) step(i);
}

template <class Bits>
Bits choose(bool condition, Bits if_true, Bits if_false) {
  const auto mask = static_cast<Bits>(-static_cast<Bits>(condition));
  return static_cast<Bits>(if_false ^ ((if_true ^ if_false) & mask));
}

template <Pace kPace, class T>
Wide<T> widened(T value) {
  if constexpr (std::is_same_v<T, BFloat16>) {
    return std::bit_cast<float>(static_cast<uint32_t>(value) << 16);
  } else if constexpr (std::is_same_v<T, Float16>) {
#ifdef __x86_64__
    // An intrinsic would need every loop around it compiled for F16C, which comes with AVX2.
    if (kPace == Pace::Singly && __builtin_cpu_supports("avx2")) [[likely]] {
      float wide = 0;
      asm volatile("vmovd %1, %0; vcvtph2ps %0, %0"
                   : "=x"(wide)
                   : "r"(static_cast<uint32_t>(value)));
      return wide;
    }
#endif
    const uint32_t sign = (static_cast<uint32_t>(value) & 0x8000) << 16;
    const uint32_t magnitude = static_cast<uint32_t>(value) & 0x7FFF;
    // The exponent overshoots so that its top value stays the top, and is then scaled back.
    const float normal = std::bit_cast<float>((magnitude << 13) + (224U << 23)) * 0x1p-112F;
    const float subnormal = std::bit_cast<float>(magnitude | (126U << 23)) - 0.5F;
    return std::bit_cast<float>(sign | choose(magnitude < 0x400, std::bit_cast<uint32_t>(subnormal),
                                              std::bit_cast<uint32_t>(normal)));
  } else {
    return value;
  }
}

/// Rounds to nearest, and ties to even. A NaN must have come from arithmetic on T.
template <class T, Pace kPace>
T narrowed(Wide<T> value) {
  if constexpr (std::is_same_v<T, BFloat16>) {
    const auto bits = std::bit_cast<uint32_t>(value);
    return static_cast<T>((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
  } else if constexpr (std::is_same_v<T, Float16>) {
#ifdef __x86_64__
    if (kPace == Pace::Singly && __builtin_cpu_supports("avx2")) [[likely]] {
      uint32_t narrow = 0;
      asm volatile("vcvtps2ph $0, %1, %1; vmovd %1, %0" : "=r"(narrow), "+x"(value));
      return static_cast<T>(narrow);
    }
#endif
    const auto bits = std::bit_cast<uint32_t>(value);
    const uint32_t magnitude = bits & 0x7FFF'FFFF;
    const uint32_t normal = (magnitude - (112U << 23) + 0xFFF + (magnitude >> 13 & 1)) >> 13;
    // Beside 0.5, a float has just the precision of a subnormal.
    const uint32_t subnormal =
        std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - (126U << 23);
    const uint32_t number = choose(magnitude < 113U << 23, subnormal, std::min(normal, 0x7C00U));
    const uint32_t nan = 0x7E00 | (magnitude >> 13 & 0x3FF);
    return static_cast<T>((bits >> 16 & 0x8000) | choose(magnitude > 0x7F80'0000, nan, number));
  } else {
    return value;
  }
}

template <class T>
bool is_nan(T value) {
  if constexpr (std::is_floating_point_v<T>) return __builtin_isnan(value);
  return false;
}

}  // namespace atguard::cpu
