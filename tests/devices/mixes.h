// Calls over mixed devices, and whether CUDA takes them.
#pragma once

#include <ATen/ATen.h>

#include <functional>

namespace atguard::test {

struct Mix {
  enum class Answer : uint8_t {
    Accepts,
    Refuses,
    /// Refused although nothing is mixed: an argument must be on the CPU.
    WantsCpu,
  };

  const char* text;
  Answer answer;
  bool needs_two_gpus;
  std::function<void()> run;
};

std::vector<Mix> all_mixes();

}  // namespace atguard::test
