#include "src/rehearsal/backend.h"

#include <c10/core/Event.h>

#include <cstring>
#include <numeric>

#include "src/device/backend.h"
#include "src/rehearsal/controls.h"
#include "src/rehearsal/memory.h"
#include "src/rehearsal/streams.h"

namespace atguard::rehearsal {
namespace {

constinit std::atomic<ThreadOrder> thread_order{ThreadOrder::Forward};

/// A step that visits each of `count` threads once, going round.
int64_t step_between_threads(int64_t count) {
  if (thread_order == ThreadOrder::Forward) return 1;
  if (thread_order == ThreadOrder::Reverse) return count - 1;
  int64_t step = count * 5 / 8;
  while (std::gcd(step, count) != 1) ++step;
  return step;
}

void run_grid(int blocks, const kernels::Kernel& kernel) {
  const int64_t count = int64_t{blocks} * kernels::kBlockThreads;
  const int64_t step = step_between_threads(count);
  std::visit(
      [&](const auto& body) {
        for (int64_t i = 0, id = count - 1; i < count; ++i) {
          id += id + step < count ? step : step - count;
          body(kernels::Thread{id, count});
        }
      },
      kernel);
}

class HostMarker final : public Marker {
 public:
  void set(c10::Stream stream, bool captured) override {
    if (!captured) event_.record(stream);
  }
  bool passed() override { return event_.query(); }
  void wait() override { event_.synchronize(); }

 private:
  c10::Event event_{c10::kCUDA};
};

class HostBackend final : public Backend {
 public:
  SlotMemory allocate_slots(c10::Device /*device*/, int count) override {
    auto* const verdicts = new kernels::Verdict[count];
    auto* const reports = new kernels::Report[count]{};
    // Fresh device memory may hold anything.
    std::memset(verdicts, 0xAB, count * sizeof(kernels::Verdict));
    return {verdicts, reports, reports};
  }

  void launch(c10::Stream stream, int blocks, const kernels::Kernel& kernel) override {
    TORCH_CHECK(blocks > 0, "CUDA error: invalid configuration argument (rehearsed)");
    enqueue(stream, [=] { run_grid(blocks, kernel); });
  }

  std::unique_ptr<Marker> make_marker() override { return std::make_unique<HostMarker>(); }
  std::optional<CaptureId> capture_on(c10::Stream stream) override {
    return is_capturing(stream) ? std::optional<CaptureId>{1} : std::nullopt;
  }
  void watch_graph(c10::Stream /*stream*/, std::atomic<bool>& /*gone*/) override {}
  void* address(const void* data) override { return host_address(data); }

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

void set_thread_order(ThreadOrder order) { thread_order = order; }

}  // namespace atguard::rehearsal
