// Times several ways of doing one thing, taking turns, so that drift hits them all alike.
#pragma once

#include <c10/core/Device.h>

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace atguard::bench {

struct Contender {
  std::string name;
  std::function<void()> run;
  /// What it returns, such as a Guard, lives while this contender is timed.
  std::function<std::shared_ptr<void>()> enter{};
};

struct Race {
  std::vector<Contender> contenders;
  /// Reported beside the times.
  std::map<std::string, double> facts{};
};

/// Each case runs small and once, to show that it works. Its figures then mean nothing.
inline bool brief = false;

/// A length of a workload, cut down in a brief run.
inline int64_t scaled(int64_t length) { return brief ? std::min<int64_t>(length, 40) : length; }

/// How many copies of its operands a case takes turns over, so that each call finds the last-level
/// cache cold. `touched` is the bytes that one call reads or writes. A small case stays warm.
size_t copies_to_rotate(c10::Device device, size_t touched);

/// Registers a benchmark with one counter for each contender: its median nanoseconds a call. On a
/// GPU that is timed by events, and a second counter, ending in _host, is the host's own time.
void add_race(const std::string& group, const std::string& name, c10::Device device, int threads,
              std::function<Race()> make);

}  // namespace atguard::bench
