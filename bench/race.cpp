#include "bench/race.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <benchmark/benchmark.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include <algorithm>
#include <chrono>
#include <numeric>
#include <random>

namespace atguard::bench {
namespace {

constexpr double kTurnNanoseconds = 1e6;
constexpr double kRaceNanoseconds = 3e8;

struct Turn {
  double host;
  double total;
};

Turn take_turn(const Contender& contender, c10::Device device, int64_t calls) {
  const std::shared_ptr<void> scope = contender.enter ? contender.enter() : nullptr;
  const auto start = std::chrono::steady_clock::now();
  const auto each = [&] {
    const std::chrono::duration<double, std::nano> spent = std::chrono::steady_clock::now() - start;
    return spent.count() / static_cast<double>(calls);
  };
  for (int64_t call = 0; call < calls; ++call) contender.run();
  const double host = each();
  if (device.is_cuda()) c10::impl::VirtualGuardImpl{c10::kCUDA}.synchronizeDevice(device.index());
  return {host, each()};
}

double median(std::vector<Turn> turns, double Turn::* field) {
  std::ranges::sort(turns, {}, field);
  return turns[turns.size() / 2].*field;
}

void run_race(benchmark::State& state, c10::Device device, const Race& race) {
  std::vector<int64_t> calls;
  double round = 0;
  for (const Contender& contender : race.contenders) {
    double once = take_turn(contender, device, 1).total;
    if (once < kRaceNanoseconds / 10) once = take_turn(contender, device, once < 1e5 ? 8 : 1).total;
    calls.push_back(static_cast<int64_t>(kTurnNanoseconds / once) + 1);
    round += once * static_cast<double>(calls.back());
  }
  const double budget = race.facts.contains("fine") ? 20 * kRaceNanoseconds : kRaceNanoseconds;
  std::vector<std::vector<Turn>> turns(calls.size());
  std::vector<size_t> order(calls.size());
  std::iota(order.begin(), order.end(), 0);
  std::minstd_rand shuffler{std::random_device{}()};
  for ([[maybe_unused]] auto iteration : state) {
    for (int done = 0; done < 5 || done * round < budget; ++done) {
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
