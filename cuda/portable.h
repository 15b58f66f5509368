// What a kernel body needs in order to compile for the GPU and for the host alike.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#include <cuda/atomic>
#define ATGUARD_BODY __host__ __device__ __forceinline__
#else
#include <atomic>
#define ATGUARD_BODY inline
#endif

#ifdef __CUDA_ARCH__
#define ATGUARD_UNROLL _Pragma("unroll")
#define ATGUARD_NO_UNROLL _Pragma("unroll 1")
#else
#define ATGUARD_UNROLL
#define ATGUARD_NO_UNROLL
#endif

namespace atguard::kernels {

#ifdef __CUDACC__
template <class T>
using DeviceAtomic = cuda::atomic_ref<T, cuda::thread_scope_device>;
/// For mapped host memory: load and store only, since the bus may not support more.
template <class T>
using SystemAtomic = cuda::atomic_ref<T, cuda::thread_scope_system>;
#else
template <class T>
using DeviceAtomic = std::atomic_ref<T>;
template <class T>
using SystemAtomic = std::atomic_ref<T>;
#endif

ATGUARD_BODY void atomic_max(uint64_t& target, uint64_t value) {
  const DeviceAtomic<uint64_t> atomic{target};
#ifdef __CUDACC__
  atomic.fetch_max(value);
#else
  uint64_t seen = atomic.load();
  while (seen < value && !atomic.compare_exchange_weak(seen, value)) {
  }
#endif
}

inline constexpr int kBlockThreads = 256;

/// One thread's place in its grid.
struct Thread {
  int64_t id;
  int64_t count;
};

/// Sixteen bytes, which the GPU loads or stores in one instruction.
template <class T>
struct alignas(16) Vector {
  static constexpr int kSize = 16 / sizeof(T);
  T items[kSize];
};

/// The most tensors that one launch checks, and the most index tensors that one kernel follows.
inline constexpr int kMaxOperands = 8;

}  // namespace atguard::kernels
