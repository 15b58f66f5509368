// atguard_bench [Google Benchmark's options] [--brief] [seed]
#include <ATen/Parallel.h>
#include <atguard/devices.h>
#include <benchmark/benchmark.h>

#include "bench/allocation.h"
#include "bench/suites.h"

int main(int argc, char** argv) {
  using namespace atguard::bench;
  benchmark::Initialize(&argc, argv);
  brief = argc > 1 && std::string_view{argv[1]} == "--brief";
  const int seed_at = brief ? 2 : 1;
  const uint64_t seed = argc > seed_at ? std::stoull(argv[seed_at]) : 1;
  benchmark::AddCustomContext("seed", std::to_string(seed));

  give_everyone_huge_pages();
  const int threads = at::get_num_threads();
  add_index_ops(c10::kCPU, 1, seed);
  if (threads > 1) add_index_ops(c10::kCPU, threads, seed);
  add_layouts(c10::kCPU, 1, seed);
  if (threads > 1) add_layouts(c10::kCPU, threads, seed);
  add_other_ops(c10::kCPU);
  add_overheads(c10::kCPU);
  if (const c10::Device gpu = atguard::best_device(); gpu.is_cuda()) {
    // A run that is cut short has then measured what matters most.
    add_overheads(gpu);
    add_index_ops(gpu, 1, seed);
    add_other_ops(gpu);
    add_layouts(gpu, 1, seed);
  }
  benchmark::RunSpecifiedBenchmarks();
}
