// Two processes on this machine, joined by Gloo over loopback.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <functional>
#include <torch/csrc/distributed/c10d/FileStore.hpp>
#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>

/// Call it before LibTorch has started any thread. @returns whether both ranks returned true.
inline bool on_two_ranks(const std::function<bool(c10::intrusive_ptr<c10d::Backend>)>& work) {
  using Gloo = c10d::ProcessGroupGloo;
  const auto meeting = std::filesystem::temp_directory_path() / c10::str("ranks-", getpid());
  const pid_t child = fork();
  TORCH_CHECK(child >= 0, "could not start the second rank");
  const auto options = Gloo::Options::create(std::chrono::seconds{30});
  options->devices.push_back(Gloo::createDeviceForHostname("127.0.0.1"));
  const bool good = work(c10::make_intrusive<Gloo>(c10::make_intrusive<c10d::FileStore>(meeting, 2),
                                                   child == 0 ? 1 : 0, 2, options));
  if (child == 0) std::exit(good ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  return good && status == 0;
}
