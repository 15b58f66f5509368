// Times several ways of doing one thing, taking turns, so that drift hits them all alike.
#pragma once

#include <c10/core/Device.h>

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

/// Registers a benchmark with one counter for each contender: its median nanoseconds a call. On a
/// GPU a second counter, ending in _host, leaves out the wait at the end of each turn.
void add_race(const std::string& group, const std::string& name, c10::Device device, int threads,
              std::function<Race()> make);

}  // namespace atguard::bench
