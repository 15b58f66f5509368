#pragma once

#include <atguard/guard.h>

#include "bench/race.h"

namespace atguard::bench {

/// The seed draws the shapes.
void add_index_ops(c10::Device device, int threads, uint64_t seed);
/// The seed draws shapes, dtypes and layouts.
void add_layouts(c10::Device device, int threads, uint64_t seed);
void add_other_ops(c10::Device device);
void add_overheads(c10::Device device);

inline Contender guarded(Mode mode, std::function<void()> run) {
  return {mode == Mode::Immediate ? "guard" : "deferred", std::move(run),
          [mode] { return std::make_shared<Guard>(Options{.mode = mode}); }};
}

/// One piece of unchanged code: with no Guard, and under each mode.
inline Race under_guards(const std::function<void()>& run) {
  return {{{"raw", run}, guarded(Mode::Immediate, run), guarded(Mode::Deferred, run)}};
}

}  // namespace atguard::bench
