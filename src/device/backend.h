// What only a GPU can do, beyond the streams that c10 already abstracts. cuda/backend.cpp
// implements it on CUDA. Where there is no CUDA runtime, the rehearsal device does on the host.
#pragma once

#include <atguard/detail/export.h>
#include <atguard/devices.h>
#include <c10/core/Stream.h>

#include <atomic>
#include <memory>
#include <optional>

#include "cuda/kernel.h"

namespace atguard {

/// A place in a stream's work. Unlike a c10::Event, it touches no GPU but its own.
class Marker {
 public:
  virtual ~Marker() = default;

  /// If `captured`, each replay of the graph sets it anew.
  virtual void set(c10::Stream stream, bool captured) = 0;
  /// Both throw if the stream has died, and are legal while any thread captures a graph.
  virtual bool passed() = 0;
  virtual void wait() = 0;
};

/// Tells one capture of a graph from all others.
using CaptureId = uint64_t;

class Backend {
 public:
  /// Arrays that are never freed. The reports start as zeros, and the verdicts as anything.
  struct SlotMemory {
    kernels::Verdict* verdicts;
    kernels::Report* reports;
    /// The reports again, at the address that kernels on every GPU use.
    kernels::Report* mapped_reports;
  };

  /// Works on a GPU that is full, and during a capture.
  virtual SlotMemory allocate_slots(c10::Device device, int count) = 0;
  virtual std::unique_ptr<Marker> make_marker() = 0;
  virtual void launch(c10::Stream stream, int blocks, const kernels::Kernel& kernel) = 0;

  virtual std::optional<CaptureId> capture_on(c10::Stream stream) = 0;
  /// Sets `gone`, from any thread, once the graph being captured can never run again.
  virtual void watch_graph(c10::Stream stream, std::atomic<bool>& gone) = 0;

  /// The device that owns some memory, or nothing if both the host and GPUs can address it.
  /// It does not start CUDA.
  virtual std::optional<c10::Device> locate(const void* data) = 0;
  /// It spoils no capture.
  virtual CudaState state() = 0;

 protected:
  ~Backend() = default;
};

/// Null in a build without CUDA, unless the rehearsal device is loaded.
ATGUARD_API Backend* backend();
/// Call it only while libraries load.
ATGUARD_API void set_backend(Backend* backend);

}  // namespace atguard
