// LibTorch's real CUDA code runs, on the simulated runtime.
#include "src/rehearsal/ops/front.h"

#include <ATen/detail/CUDAHooksInterface.h>
#include <c10/cuda/CUDAStream.h>

#include "src/rehearsal/controls.h"
#include "src/rehearsal/ops/gpus.h"
#include "src/rehearsal/ops/install.h"
#include "src/rehearsal/runtime/oracle.h"
#include "src/rehearsal/runtime/streams.h"

namespace atguard::rehearsal {

bool install_front() { return at::detail::getCUDAHooks().isBuilt(); }

bool has_runtime() { return true; }

Stream simulated(c10::Stream stream) {
  return as_libtorch(
      [&] { return stream_of(c10::cuda::CUDAStream{stream}.stream(), stream.device_index()); });
}

void check_last_error() { C10_CUDA_KERNEL_LAUNCH_CHECK(); }

void atguard_rehearsal_set_oracle(bool on) {
  use_twins(!on);
  skip_foreign_kernels(on);
}

}  // namespace atguard::rehearsal
