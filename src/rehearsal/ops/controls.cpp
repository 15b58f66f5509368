#include "src/rehearsal/controls.h"

#include "src/rehearsal/ops/front.h"
#include "src/rehearsal/ops/gpus.h"

namespace atguard::rehearsal {

size_t queued_kernels(c10::Stream stream) { return queued_work(simulated(stream)); }

bool step(c10::Stream stream) {
  return as_libtorch([&] { return run_next(simulated(stream)); });
}

void set_dead(c10::Stream stream, bool dead) { set_dead(simulated(stream), dead); }

}  // namespace atguard::rehearsal
