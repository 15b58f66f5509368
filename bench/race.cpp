#include "bench/race.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <benchmark/benchmark.h>
#include <c10/core/Event.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include <algorithm>
#include <chrono>
#include <numeric>
#include <random>

namespace atguard::bench {
namespace {

constexpr double kTurnNanoseconds = 1e6;
constexpr double kRaceNanoseconds = 3e8;

/// Nanoseconds a call.
struct Turn {
  double host;
  double total;
};

Turn time_on_host(const Contender& contender, int64_t calls) {
  const auto start = std::chrono::steady_clock::now();
  for (int64_t call = 0; call < calls; ++call) contender.run();
  const std::chrono::duration<double, std::nano> spent = std::chrono::steady_clock::now() - start;
  const double each = spent.count() / static_cast<double>(calls);
  return {each, each};
}

Turn take_turn(const Contender& contender, c10::Device device, int64_t calls) {
  const std::shared_ptr<void> scope = contender.enter ? contender.enter() : nullptr;
  if (device.is_cpu()) return time_on_host(contender, calls);

  const c10::Stream stream = c10::impl::VirtualGuardImpl{c10::kCUDA}.getStream(device);
  c10::Event start{c10::kCUDA, c10::EventFlag::BACKEND_DEFAULT};
  c10::Event end{c10::kCUDA, c10::EventFlag::BACKEND_DEFAULT};
  // An untimed call fills the queue as a running program's would be.
  contender.run();
  start.record(stream);
  const double host = time_on_host(contender, calls).host;
  end.record(stream);
  end.synchronize();
  return {host, start.elapsedTime(end) * 1e6 / static_cast<double>(calls)};
}

double median(std::vector<Turn> turns, double Turn::* field) {
  std::ranges::sort(turns, {}, field);
  return turns[turns.size() / 2].*field;
}

void run_race(benchmark::State& state, c10::Device device, const Race& race) {
  // A first call loads kernels and grows pools, for whoever comes next as well.
  for (const Contender& contender : race.contenders) take_turn(contender, device, 1);
  std::vector<int64_t> calls;
  double round = 0;
  for (const Contender& contender : race.contenders) {
    double once = take_turn(contender, device, 1).total;
    if (once < 1e5) once = take_turn(contender, device, 8).total;
    once = std::max(once, 1.0);
    calls.push_back(brief ? 1 : static_cast<int64_t>(kTurnNanoseconds / once) + 1);
    round += once * static_cast<double>(calls.back() + (device.is_cpu() ? 0 : 1));
  }
  double budget = race.facts.contains("fine") ? 20 * kRaceNanoseconds : kRaceNanoseconds;
  if (race.facts.contains("quick")) budget /= 3;
  const int rounds = brief ? 1 : std::max(5, static_cast<int>(budget / round));
  std::vector<std::vector<Turn>> turns(calls.size());
  std::vector<size_t> order(calls.size());
  std::iota(order.begin(), order.end(), 0);
  std::minstd_rand shuffler{std::random_device{}()};
  for ([[maybe_unused]] auto iteration : state) {
    for (int done = 0; done < rounds; ++done) {
      std::ranges::shuffle(order, shuffler);
      for (const size_t i : order)
        turns[i].push_back(take_turn(race.contenders[i], device, calls[i]));
    }
  }
  for (size_t i = 0; i < turns.size(); ++i) {
    const std::string& name = race.contenders[i].name;
    state.counters[name] = median(turns[i], &Turn::total);
    if (device.is_cuda()) state.counters[name + "_host"] = median(turns[i], &Turn::host);
  }
  state.counters.insert(race.facts.begin(), race.facts.end());
}

}  // namespace

size_t copies_to_rotate(c10::Device device, size_t touched) {
  const size_t small = device.is_cpu() ? 4 << 20 : 1 << 20;
  const size_t beyond_cache = device.is_cpu() ? 128 << 20 : 200 << 20;
  return brief || touched < small ? 1 : (beyond_cache + touched - 1) / touched;
}

void add_race(const std::string& group, const std::string& name, c10::Device device, int threads,
              std::function<Race()> make) {
  const std::string title =
      c10::str(group, '/', device.is_cpu() ? "cpu" : "cuda", '/', threads, '/', name);
  benchmark::RegisterBenchmark(title.c_str(), [=, make = std::move(make)](benchmark::State& state) {
    at::set_num_threads(threads);
    at::manual_seed(1);
    try {
      run_race(state, device, make());
    } catch (const c10::Error& error) {
      state.SkipWithError(error.msg().c_str());
    }
  })->Iterations(1);
}

}  // namespace atguard::bench
