#pragma once

#include <ATen/Parallel.h>
#include <torch/csrc/stable/ops.h>

#include <algorithm>
#include <atomic>

namespace atguard::cpu {

/// Moving this many bytes is worth a thread.
inline constexpr int64_t kTaskBytes = 64 << 10;

/// How many of ATen's threads are worth waking for `work`, if each needs `grain` of it.
inline int64_t task_count(int64_t work, int64_t grain) {
  if (work < 2 * grain || at::in_parallel_region()) return 1;
  return std::min<int64_t>(work / grain, at::get_num_threads());
}

/// Runs task(0) to task(count - 1) side by side. @returns whether all of them returned true.
template <class Task>
bool all_tasks(int64_t count, const Task& task) {
  if (count == 1) return task(0);
  std::atomic<bool> all{true};
  // at::parallel_for is inline, so under Clang it would start a second OpenMP runtime's threads.
  torch::stable::parallel_for(0, count, 1, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      if (!task(i)) all = false;
    }
  });
  return all;
}

/// The same for part(begin, end), over `count` even parts of [0, length).
template <class Part>
bool all_parts(int64_t length, int64_t count, const Part& part) {
  return all_tasks(count, [&](int64_t task) {
    return part(length * task / count, length * (task + 1) / count);
  });
}

}  // namespace atguard::cpu
