// What loading atguard costs a program with no Guard. Hooks cannot be taken off again, so two
// copies of this process take turns, and one of them has loaded the library.
#include <ATen/Parallel.h>
#include <benchmark/benchmark.h>
#include <dlfcn.h>
#include <sched.h>
#include <sys/socket.h>
#include <unistd.h>

#include "bench/race.h"
#include "bench/steps.h"

namespace atguard::bench {
namespace {

/// Starts a process that runs one step for each byte it is sent, and ends with this one.
std::function<void()> start_worker(const char* library) {
  std::array<int, 2> ends{};
  TORCH_CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0);
  const bool worker = fork() == 0;
  close(ends[worker ? 0 : 1]);
  if (!worker) {
    return [end = ends[0]] {
      char byte = 0;
      TORCH_CHECK(write(end, &byte, 1) == 1 && read(end, &byte, 1) == 1, "a worker ended");
    };
  }
  TORCH_CHECK(dlopen(library, RTLD_NOW) != nullptr, dlerror());
  at::set_num_threads(1);
  const std::function<void()> step = perceptron_step(c10::kCPU);
  char byte = 0;
  while (read(ends[1], &byte, 1) == 1 && (step(), write(ends[1], &byte, 1) == 1)) {
  }
  std::_Exit(0);
}

}  // namespace
}  // namespace atguard::bench

int main(int argc, char** argv) {
  using namespace atguard::bench;
  benchmark::Initialize(&argc, argv);
  cpu_set_t one_core{};
  CPU_SET(sched_getcpu(), &one_core);
  sched_setaffinity(0, sizeof(one_core), &one_core);
  Race race{{{"raw", start_worker(nullptr)}, {"linked", start_worker(ATGUARD_LIBRARY)}},
            {{"fine", 1}}};
  add_race("linked", "perceptron", c10::kCPU, 1, [&] { return race; });
  benchmark::RunSpecifiedBenchmarks();
}
