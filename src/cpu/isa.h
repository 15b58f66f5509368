#pragma once

namespace atguard::cpu {

/// Calls `work` compiled for the widest vectors that this processor has. All that it calls is
/// inlined into it, so the loops are written once, in plain C++.
template <class Work>
auto vectorized(const Work& work) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vbmi2")) {  // Earlier AVX-512 chips slow down to use it.
    return [&]() __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,f16c"), flatten,
                                noinline)) { return work(); }();
  }
  if (__builtin_cpu_supports("avx2")) {
    return [&]() __attribute__((target("avx2,f16c"), flatten, noinline)) { return work(); }();
  }
#endif
  return work();
}

}  // namespace atguard::cpu
