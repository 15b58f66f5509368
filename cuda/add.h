// Atomic sums of a whole word, whose results nobody reads.
#pragma once

#include <c10/util/BFloat16.h>
#include <c10/util/Half.h>

#include <type_traits>

#include "cuda/portable.h"

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

namespace atguard::kernels {

template <class T>
inline constexpr bool kCanAdd = std::is_same_v<T, float>;
template <class T>
inline constexpr bool kCanAdd<Vector<T>> = !std::is_integral_v<T>;

ATGUARD_BODY void add(float* sum, float term) {
#ifdef __CUDA_ARCH__
  atomicAdd(sum, term);
#else
  *sum += term;
#endif
}

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
// CUDA has no function for 16 bytes of 16-bit numbers.
#define ATGUARD_ADD_VECTOR(T, type)                                                \
  __device__ __forceinline__ void add(Vector<T>* sums, const Vector<T>& terms) {   \
    const auto bits = reinterpret_cast<const uint4&>(terms);                       \
    asm volatile("red.global.add" type                                             \
                 " [%0], {%1, %2, %3, %4};" ::"l"(__cvta_generic_to_global(sums)), \
                 "r"(bits.x), "r"(bits.y), "r"(bits.z), "r"(bits.w));              \
  }
ATGUARD_ADD_VECTOR(float, ".v4.f32")
ATGUARD_ADD_VECTOR(c10::Half, ".noftz.v4.f16x2")
ATGUARD_ADD_VECTOR(c10::BFloat16, ".noftz.v4.bf16x2")
#undef ATGUARD_ADD_VECTOR
#else
template <class T>
ATGUARD_BODY void add(Vector<T>* sums, const Vector<T>& terms) {
#ifdef __CUDA_ARCH__
  using Pair = std::conditional_t<std::is_same_v<T, c10::Half>, __half2, __nv_bfloat162>;
  using Part = std::conditional_t<std::is_same_v<T, float>, float, Pair>;
  ATGUARD_UNROLL
  for (int i = 0; i < 4; ++i) {
    atomicAdd(reinterpret_cast<Part*>(sums) + i, reinterpret_cast<const Part*>(&terms)[i]);
  }
#else
  for (int i = 0; i < Vector<T>::kSize; ++i) sums->items[i] += terms.items[i];
#endif
}
#endif

}  // namespace atguard::kernels
