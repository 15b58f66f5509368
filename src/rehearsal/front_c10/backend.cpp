#include "src/device/backend.h"

#include <c10/util/ScopeExit.h>

#include "src/rehearsal/front_c10/parts.h"
#include "src/rehearsal/machine/bodies.h"
#include "src/rehearsal/machine/graphs.h"
#include "src/rehearsal/machine/memory.h"
#include "src/rehearsal/ops/front.h"
#include "src/rehearsal/ops/gpus.h"

namespace atguard::rehearsal {
namespace {

/// Runs a call that is safe while another thread captures a graph.
template <class Call>
auto relaxed(const Call& call) {
  const CaptureMode mode = exchange_capture_mode(CaptureMode::Relaxed);
  const auto restore = c10::make_scope_exit([&] { exchange_capture_mode(mode); });
  return as_libtorch(call);
}

class HostMarker final : public Marker {
 public:
  void set(c10::Stream stream, bool captured) override {
    if (!event_) event_ = create_event(stream.device_index(), /*timed=*/false);
    as_libtorch([&] {
      record(event_, simulated(stream), captured ? InGraph::External : InGraph::Internal);
    });
  }
  bool passed() override {
    return relaxed([&] { return has_happened(event_); });
  }
  void wait() override {
    relaxed([&] { wait_for(event_); });
  }

 private:
  Event event_;
};

class HostBackend final : public Backend {
 public:
  SlotMemory allocate_slots(c10::Device /*device*/, int count) override {
    void* const verdicts = allocate_memory(Memory::Managed, count * sizeof(kernels::Verdict));
    auto* const reports = new kernels::Report[count]{};
    return {static_cast<kernels::Verdict*>(verdicts), reports, reports};
  }

  void launch(c10::Stream stream, int blocks, const kernels::Kernel& kernel) override {
    as_libtorch([&] { launch_body(simulated(stream), blocks, kernel); });
  }

  std::unique_ptr<Marker> make_marker() override { return std::make_unique<HostMarker>(); }

  std::optional<CaptureId> capture_on(c10::Stream stream) override {
    const auto capture = as_libtorch([&] { return capture_of(simulated(stream)); });
    return capture ? std::optional{capture->id} : std::nullopt;
  }

  void watch_graph(c10::Stream stream, std::atomic<bool>& gone) override {
    keep_in_graph(*capture_of(simulated(stream))->graph,
                  {&gone, [](std::atomic<bool>* flag) { *flag = true; }});
  }

  std::optional<c10::Device> locate(const void* data) override {
    if (is_pinned(data)) return std::nullopt;
    return device_of_address(data);
  }

  CudaState state() override {
    return any_stream_is_dead() ? CudaState::ContextKilled : CudaState::Ready;
  }
};

constinit HostBackend host_backend;

}  // namespace

void install_backend() { set_backend(&host_backend); }

}  // namespace atguard::rehearsal
