// What only a GPU can do, beyond the streams and events that c10 already abstracts.
// cuda/backend.cpp implements it on CUDA, and the rehearsal device on the host.
#pragma once

#include <atguard/detail/export.h>
#include <atguard/devices.h>
#include <c10/core/Event.h>
#include <c10/core/Stream.h>

#include <optional>

#include "cuda/kernel.h"

namespace atguard {

class Backend {
 public:
  /// Arrays that are never freed. The reports start as zeros, and the verdicts as anything.
  struct SlotMemory {
    kernels::Verdict* verdicts;
    kernels::Report* reports;
    /// The reports again, at the address that kernels use.
    kernels::Report* mapped_reports;
  };

  virtual SlotMemory allocate_slots(c10::Device device, int count) = 0;
  virtual void launch(c10::Stream stream, int blocks, const kernels::Kernel& kernel) = 0;
  virtual bool capturing(c10::Stream stream) = 0;

  /// Both throw if the stream has died, and are legal while another thread captures a graph.
  virtual bool finished(const c10::Event& event) = 0;
  virtual void wait(const c10::Event& event) = 0;

  /// The address at which a kernel finds a tensor's data.
  virtual void* address(const void* data) = 0;
  /// The device that owns some memory, or nothing if both the host and GPUs can address it.
  virtual std::optional<c10::Device> locate(const void* data) = 0;
  virtual CudaState state() = 0;

 protected:
  ~Backend() = default;
};

/// Null in a build without CUDA, unless the rehearsal device is loaded.
ATGUARD_API Backend* backend();
/// Call it only while libraries load.
ATGUARD_API void set_backend(Backend* backend);

}  // namespace atguard
