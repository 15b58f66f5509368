// LibTorch's CUDA generator is a seed and an offset. Here the offset counts the words drawn from
// the CPU's generator since that seed, so the two say all there is to save and restore.
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/cuda/CUDAGeneratorImpl.h>

#include <algorithm>
#include <deque>

#include "src/rehearsal/machine/exclusive.h"
#include "src/rehearsal/machine/memory.h"
#include "src/rehearsal/ops/front.h"

namespace atguard::rehearsal {
namespace {

/// LibTorch wants offsets that are multiples of this.
constexpr uint64_t kOffsetPerWord = 4;
/// An engine cannot jump ahead. So that no offset takes long to reach, an op that starts in a
/// later stretch of this many words draws from an engine with a seed of its own.
constexpr uint64_t kStretch = uint64_t{1} << 26;
constexpr size_t kRememberedEngines = 64;

struct Position {
  uint64_t seed;
  uint64_t words;

  bool operator==(const Position&) const = default;
};

using Engines = Exclusive<std::deque<std::pair<Position, at::mt19937>>>;

at::mt19937 engine_at(Position position) {
  {
    const Engines engines;
    for (const auto& [known, engine] : *engines) {
      if (known == position) return engine;
    }
  }
  at::mt19937 engine{position.seed + position.words / kStretch * 0x9E3779B97F4A7C15};
  for (uint64_t word = 0; word < position.words % kStretch; ++word) engine();
  return engine;
}

uint64_t words_between(at::mt19937 from, const at::mt19937& to) {
  const at::mt19937_data_pod goal = to.data();
  uint64_t words = 0;
  const auto advance = [&](uint64_t count) {
    for (words += count; count > 0; --count) from();
  };
  // `left_` counts down through each block of the engine's state.
  advance((from.data().left_ - goal.left_ + at::MERSENNE_STATE_N) % at::MERSENNE_STATE_N);
  while (from.data().state_ != goal.state_) advance(at::MERSENNE_STATE_N);
  return words;
}

/// @returns how many words the kernel drew.
uint64_t draw_at(Position position, const Draw& kernel) {
  const at::mt19937 before = engine_at(position);
  const at::Generator host = at::detail::createCPUGenerator();
  host.get<at::CPUGeneratorImpl>()->set_engine(before);
  kernel(host);
  const at::mt19937 after = host.get<at::CPUGeneratorImpl>()->engine();
  const uint64_t words = words_between(before, after);
  if (position.words % kStretch + words < kStretch) {
    const Engines engines;
    engines->emplace_front(Position{position.seed, position.words + words}, after);
    if (engines->size() > kRememberedEngines) engines->pop_back();
  }
  return words;
}

/// In a graph, the seed and the offset are on the device, and each replay sets them.
Position position_of(const at::PhiloxCudaState& state) {
  if (!state.captured_) return {state.seed_.val, state.offset_.val / kOffsetPerWord};
  const auto read = [](const int64_t* address) {
    return *static_cast<const uint64_t*>(host_address(address));
  };
  return {read(state.seed_.ptr),
          (read(state.offset_.ptr) + state.offset_intragraph_) / kOffsetPerWord};
}

}  // namespace

void draw_from(const at::Generator& generator, const Draw& kernel) {
  auto* const philox = at::check_generator<at::CUDAGeneratorImpl>(generator);
  const std::scoped_lock lock{philox->mutex_};
  const uint64_t words = draw_at(position_of(philox->philox_cuda_state(0)), kernel);
  philox->philox_cuda_state(words * kOffsetPerWord);
}

std::function<void(const Draw&)> reserve_draws(const at::Generator& generator, const Draw& trial) {
  auto* const philox = at::check_generator<at::CUDAGeneratorImpl>(generator);
  const std::scoped_lock lock{philox->mutex_};
  const at::PhiloxCudaState state = philox->philox_cuda_state(draw_at({}, trial) * kOffsetPerWord);
  return [state](const Draw& kernel) { draw_at(position_of(state), kernel); };
}

}  // namespace atguard::rehearsal
