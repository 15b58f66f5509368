#include "src/rehearsal/machine/devices.h"

#include <pthread.h>

#include <array>
#include <atomic>

#include "src/rehearsal/machine/controls.h"
#include "src/rehearsal/machine/failure.h"

namespace atguard::rehearsal {
namespace {

constinit std::atomic<bool> started{false};
constinit std::atomic<bool> forked{false};
constinit std::array<std::atomic<bool>, kGpus> contexts{};
constinit thread_local int this_gpu = 0;

}  // namespace

void start_cuda() {
  if (forked) throw CudaFailure{Code::Forked, "CUDA had started before the fork"};
  if (!started && !started.exchange(true)) pthread_atfork(nullptr, nullptr, [] { forked = true; });
}

bool cuda_has_started() { return started && !forked; }

int current_gpu() { return this_gpu; }

void set_current_gpu(int gpu) { this_gpu = use_gpu(gpu); }

int existing_gpu(int gpu) {
  if (gpu >= 0 && gpu < kGpus) return gpu;
  throw CudaFailure{Code::InvalidDevice, "there are " + std::to_string(kGpus) + " GPUs"};
}

int use_gpu(int gpu) {
  if (!has_context(gpu)) contexts[gpu] = true;
  return gpu;
}

bool has_context(int gpu) { return contexts[existing_gpu(gpu)]; }

}  // namespace atguard::rehearsal
