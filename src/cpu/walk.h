// The order in which one thread goes through a plan.
#pragma once

#include "src/cpu/kernel.h"

namespace atguard::cpu {

/// Of tasks that walk the same rows, one task's part. Each table row has one owner.
struct Share {
  uint64_t task = 0;
  uint64_t tasks = 1;

  bool owns(uint64_t offset) const {
    constexpr uint64_t kGolden = 0x9E3779B97F4A7C15;
    constexpr int kPageBits = 10;
    return ((offset >> kPageBits) * kGolden >> 32) * tasks >> 32 == task;
  }
};

/// @returns false on meeting a bad index.
bool walk(const Plan& plan, const Kernel& kernel, Share share = {});

/// The steps from `begin` to `end` of one dimension of a plan.
Plan part_of(Plan plan, int dim, int64_t begin, int64_t end);

}  // namespace atguard::cpu
