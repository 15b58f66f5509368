// Without a CUDA runtime to stand in for, LibTorch meets the simulated GPUs through c10.
#include "src/rehearsal/ops/front.h"

#include <c10/core/StreamGuard.h>

#include "src/rehearsal/controls.h"
#include "src/rehearsal/front_c10/parts.h"
#include "src/rehearsal/machine/graphs.h"
#include "src/rehearsal/ops/gpus.h"

namespace atguard::rehearsal {

bool install_front() {
  install_streams();
  install_memory();
  install_backend();
  return install_hooks();
}

bool has_runtime() { return false; }

Stream simulated(c10::Stream stream) {
  return {stream.device_index(), static_cast<uint64_t>(stream.id())};
}

void check_last_error() {}

std::function<void()> capture(const std::function<void()>& work) {
  gpus().synchronizeDevice(valid_gpu(-1));
  const c10::StreamGuard side{gpus().getNewStream(gpus().getDevice())};
  const Stream stream = simulated(side.current_stream());
  const auto end = [&] { return as_libtorch([&] { return end_capture(stream); }); };
  as_libtorch([&] { begin_capture(stream, CaptureMode::Global); });
  try {
    work();
  } catch (...) {
    end();
    throw;
  }
  return [graph = end()] { as_libtorch([&] { launch(graph, simulated(current_stream())); }); };
}

}  // namespace atguard::rehearsal
