// A program's own definitions come before any library's, so these see every call, and pass it on.
#include "tests/support/runtime_calls.h"

#include <dlfcn.h>

#include <atomic>
#include <cstddef>

namespace {

std::atomic<int64_t> launches;
std::atomic<int64_t> partial_waits;
std::atomic<int64_t> whole_waits;

/// CUDA's dim3. With it, this file needs no toolkit.
struct Extent {
  unsigned x, y, z;
};

}  // namespace

atguard::test::RuntimeCalls atguard::test::runtime_calls() {
  return {launches, partial_waits + whole_waits, whole_waits};
}

// NOLINTBEGIN(bugprone-macro-parentheses,bugprone-reserved-identifier)
#define ATGUARD_COUNT(counter, name, parameters, arguments)                              \
  extern "C" int name parameters {                                                       \
    static const auto next = reinterpret_cast<decltype(&name)>(dlsym(RTLD_NEXT, #name)); \
    ++counter;                                                                           \
    return next arguments;                                                               \
  }

// clang-format off
ATGUARD_COUNT(launches, __cudaLaunchKernel, (void* kernel, Extent grid, Extent block, void** args, size_t shared, void* stream), (kernel, grid, block, args, shared, stream))
ATGUARD_COUNT(launches, cudaLaunchKernel, (void* kernel, Extent grid, Extent block, void** args, size_t shared, void* stream), (kernel, grid, block, args, shared, stream))
ATGUARD_COUNT(launches, cudaLaunchKernelExC, (void* config, void* kernel, void** args), (config, kernel, args))
ATGUARD_COUNT(launches, cudaMemcpyAsync, (void* to, void* from, size_t bytes, int kind, void* stream), (to, from, bytes, kind, stream))
ATGUARD_COUNT(launches, cudaMemsetAsync, (void* to, int value, size_t bytes, void* stream), (to, value, bytes, stream))
ATGUARD_COUNT(launches, cudaGraphLaunch, (void* graph, void* stream), (graph, stream))
ATGUARD_COUNT(partial_waits, cudaEventSynchronize, (void* event), (event))
ATGUARD_COUNT(partial_waits, cudaStreamSynchronize, (void* stream), (stream))
ATGUARD_COUNT(whole_waits, cudaDeviceSynchronize, (), ())
// clang-format on
// NOLINTEND(bugprone-macro-parentheses,bugprone-reserved-identifier)
