// Runs steps that may crash, in child processes.
#pragma once

#include <ATen/Parallel.h>
#include <c10/core/CPUAllocator.h>
#include <c10/util/Logging.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <functional>
#include <span>

namespace atguard::test {

/// Gives each tensor a mapping of its own between two wide fences. ASan cannot see what LibTorch's
/// kernels touch, since they are not instrumented. This way an overrun is a segfault.
class FencedAllocator final : public c10::Allocator {
 public:
  /// Whether a tensor touches the fence behind it, or the one in front.
  static inline bool at_end = true;

  c10::DataPtr allocate(size_t bytes) override {
    constexpr size_t kFence = 1 << 20;
    constexpr size_t kPage = 4096;
    TORCH_CHECK(bytes < 64 * kFence, "can't allocate memory");
    if (bytes == 0) return {nullptr, c10::kCPU};
    const size_t open = (bytes + kPage - 1) / kPage * kPage;
    const size_t size = open + 2 * kFence;
    auto* all = static_cast<char*>(mmap(nullptr, size, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(all + kFence, open, PROT_READ | PROT_WRITE);
    char* const data = all + kFence + (at_end ? (open - bytes) / 16 * 16 : 0);
    return {data, new std::span<char>{all, size}, release, c10::kCPU};
  }

  void copy_data(void* to, const void* from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

 private:
  static void release(void* context) {
    const std::unique_ptr<std::span<char>> mapping{static_cast<std::span<char>*>(context)};
    munmap(mapping->data(), mapping->size());
  }
};

/// Calls step(i, results) for each i below `count`. A step that crashes or hangs leaves its result
/// as far as it got, and a new child takes the next one. So it does after a step that returns
/// false, since it may have damaged the heap.
template <class Result>
std::vector<Result> isolated(size_t count,
                             const std::function<bool(size_t, std::span<Result>)>& step) {
  static_assert(std::is_trivially_copyable_v<Result>);
  const size_t bytes = sizeof(size_t) + count * sizeof(Result);
  auto* const next = static_cast<size_t*>(
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  const std::span<Result> results{reinterpret_cast<Result*>(next + 1), count};
  for (; *next < count; ++*next) {
    if (const pid_t child = fork(); child != 0) {
      waitpid(child, nullptr, 0);
      continue;
    }
    // Stock ATen is expected to crash, which should cost neither a report nor a core file.
    prctl(PR_SET_DUMPABLE, 0);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE}) std::signal(fault, SIG_DFL);
    std::freopen("/dev/null", "w", stdout);
    at::set_num_threads(1);
    c10::SetCPUAllocator(new FencedAllocator, /*priority=*/100);
    c10::SetStackTraceFetcher([] { return std::string{}; });
    for (; *next < count; ++*next) {
      const itimerval patience{{}, {.tv_sec = 5, .tv_usec = 0}};
      setitimer(ITIMER_VIRTUAL, &patience, nullptr);
      if (!step(*next, results)) break;
    }
    std::_Exit(0);
  }
  std::vector<Result> all(results.begin(), results.end());
  munmap(next, bytes);
  return all;
}

}  // namespace atguard::test
