// Compilers do not vectorize conversions of float16 into the instructions that x86 has for them.
#pragma once

#include <optional>

#include "src/cpu/floats.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace atguard::cpu {

#ifdef __x86_64__
[[gnu::target("avx2,f16c")]] inline bool add_with_f16c(Float16* kept, const Float16* terms,
                                                       int64_t length) {
  __m256 nans = _mm256_setzero_ps();
  for (int64_t i = 0; i < length; i += 8) {
    auto* const place = reinterpret_cast<__m128i*>(kept + i);
    const __m256 sums =
        _mm256_cvtph_ps(_mm_loadu_si128(place)) +
        _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(terms + i)));
    _mm_storeu_si128(place, _mm256_cvtps_ph(sums, _MM_FROUND_TO_NEAREST_INT));
    nans = _mm256_or_ps(nans, _mm256_cmp_ps(sums, sums, _CMP_UNORD_Q));
  }
  return _mm256_movemask_ps(nans) != 0;
}
#endif

/// Adds whole chunks. @returns whether a sum is NaN, or nothing if the processor cannot do it.
inline std::optional<bool> add_in_hardware([[maybe_unused]] Float16* kept,
                                           [[maybe_unused]] const Float16* terms,
                                           [[maybe_unused]] int64_t length) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return add_with_f16c(kept, terms, length);
#endif
  return std::nullopt;
}

}  // namespace atguard::cpu
