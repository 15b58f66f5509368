#include "src/rehearsal/streams.h"

#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <c10/util/ScopeExit.h>

#include <chrono>
#include <deque>
#include <unordered_map>

#include "src/rehearsal/controls.h"
#include "src/rehearsal/memory.h"
#include "src/support/process_wide.h"

namespace atguard::rehearsal {
namespace {

struct Queue {
  struct Kernel {
    std::function<void()> run;
    std::vector<c10::Storage> freed;
  };

  std::deque<Kernel> held;
  /// The count of kernels that have left `held`.
  uint64_t done = 0;
  Graph* capture = nullptr;
  bool dead = false;

  uint64_t end() const { return done + held.size(); }
  void run_until(uint64_t position) {
    for (; done < position && !held.empty(); ++done, held.pop_front()) held.front().run();
  }
};

struct Machine {
  std::unordered_map<c10::Stream, Queue> queues;
  c10::StreamId streams_made = 0;
  int64_t waits = 0;
  bool holding = false;

  Queue& live(c10::Stream stream) {
    Queue& queue = queues[stream];
    TORCH_CHECK(!queue.dead, "CUDA error: device-side assert triggered (rehearsed)");
    return queue;
  }

  void wait(c10::Stream stream, uint64_t position) {
    Queue& queue = live(stream);
    TORCH_CHECK(queue.capture == nullptr,
                "CUDA error: operation not permitted when stream is capturing (rehearsed)");
    ++waits;
    queue.run_until(position);
  }
};

using Locked = ProcessWide<Machine>;
constexpr uint64_t kEverything = std::numeric_limits<uint64_t>::max();

thread_local c10::DeviceIndex this_gpu = 0;
thread_local std::array<c10::StreamId, kGpus> these_streams{};

c10::Stream stream_of(c10::DeviceIndex gpu, c10::StreamId id) {
  return c10::Stream{c10::Stream::UNSAFE, c10::Device{c10::kCUDA, valid_gpu(gpu)}, id};
}

struct Event {
  c10::Stream stream;
  uint64_t position;
  std::chrono::steady_clock::time_point time;
};

const Event& event_at(const void* handle) { return *static_cast<const Event*>(handle); }

class Gpus final : public c10::impl::DeviceGuardImplInterface {
 public:
  c10::DeviceType type() const override { return c10::kCUDA; }
  c10::DeviceIndex deviceCount() const noexcept override { return kGpus; }
  c10::Device getDevice() const override { return {c10::kCUDA, this_gpu}; }
  void setDevice(c10::Device device) const override { this_gpu = valid_gpu(device.index()); }
  void uncheckedSetDevice(c10::Device device) const noexcept override { this_gpu = device.index(); }
  c10::Device exchangeDevice(c10::Device device) const override {
    return {c10::kCUDA, std::exchange(this_gpu, valid_gpu(device.index()))};
  }

  c10::Stream getStream(c10::Device device) const override {
    return current_stream(device.index());
  }
  c10::Stream getDefaultStream(c10::Device device) const override {
    return stream_of(device.index(), 0);
  }
  c10::Stream getNewStream(c10::Device device, int /*priority*/) const override {
    return stream_of(device.index(), ++Locked{}->streams_made);
  }
  c10::Stream getStreamFromGlobalPool(c10::Device device, bool /*urgent*/) const override {
    return getNewStream(device, 0);
  }
  c10::Stream exchangeStream(c10::Stream stream) const override {
    const c10::DeviceIndex gpu = valid_gpu(stream.device_index());
    return stream_of(gpu, std::exchange(these_streams[gpu], stream.id()));
  }
  bool queryStream(const c10::Stream& stream) const override {
    return Locked{}->live(stream).held.empty();
  }
  void synchronizeStream(const c10::Stream& stream) const override { wait_for(stream); }
  void synchronizeDevice(c10::DeviceIndex gpu) const override { wait_for_gpu(gpu); }

  void record(void** handle, const c10::Stream& stream, c10::DeviceIndex /*gpu*/,
              c10::EventFlag /*flag*/) const override {
    const Locked machine;
    const Event event{stream, machine->live(stream).end(), std::chrono::steady_clock::now()};
    if (*handle == nullptr) *handle = new Event{event};
    *static_cast<Event*>(*handle) = event;
  }
  void destroyEvent(void* handle, c10::DeviceIndex /*gpu*/) const noexcept override {
    delete static_cast<Event*>(handle);
  }
  void block(void* handle, const c10::Stream& /*stream*/) const override {
    if (handle != nullptr)
      Locked{}->live(event_at(handle).stream).run_until(event_at(handle).position);
  }
  bool queryEvent(void* handle) const override {
    return handle == nullptr ||
           Locked{}->live(event_at(handle).stream).done >= event_at(handle).position;
  }
  void synchronizeEvent(void* handle) const override {
    if (handle != nullptr) Locked{}->wait(event_at(handle).stream, event_at(handle).position);
  }
  double elapsedTime(void* first, void* second, c10::DeviceIndex /*gpu*/) const override {
    return std::chrono::duration<double, std::milli>{event_at(second).time - event_at(first).time}
        .count();
  }
};

}  // namespace

void install_streams() {
  static const auto* const gpus = new Gpus;
  c10::impl::registerDeviceGuard(c10::kCUDA, gpus);
}

c10::DeviceIndex current_gpu() { return this_gpu; }

c10::DeviceIndex valid_gpu(c10::DeviceIndex gpu) {
  TORCH_CHECK(gpu < kGpus, "CUDA error: invalid device ordinal (the rehearsal has ", int{kGpus},
              " GPUs)");
  return gpu < 0 ? this_gpu : gpu;
}

c10::Stream current_stream(c10::DeviceIndex gpu) {
  return stream_of(gpu, these_streams[valid_gpu(gpu)]);
}

void enqueue(c10::Stream stream, std::function<void()> kernel) {
  const Locked machine;
  Queue& queue = machine->live(stream);
  if (queue.capture != nullptr) queue.capture->steps.push_back(kernel);
  queue.held.push_back({std::move(kernel), {}});
  if (!machine->holding) queue.run_until(kEverything);
}

void run_queued_work(c10::Stream stream) { Locked{}->live(stream).run_until(kEverything); }

void wait_for(c10::Stream stream) { Locked{}->wait(stream, kEverything); }

void wait_for_gpu(c10::DeviceIndex gpu) {
  const c10::Stream own = current_stream(gpu);
  const Locked machine;
  machine->wait(own, kEverything);
  for (const auto& [stream, queue] : machine->queues) {
    if (stream.device() == own.device()) machine->live(stream).run_until(kEverything);
  }
}

bool is_capturing(c10::Stream stream) { return Locked{}->queues[stream].capture != nullptr; }

void record(c10::Stream stream, std::function<void()> work) {
  Locked{}->live(stream).capture->steps.push_back(std::move(work));
}

bool any_stream_is_dead() {
  return std::ranges::any_of(Locked{}->queues, [](const auto& entry) { return entry.second.dead; });
}

void free_after_queued_work(const c10::Storage& memory) {
  const Locked machine;
  for (auto& [stream, queue] : machine->queues) {
    if (queue.capture != nullptr) queue.capture->pool.push_back(memory);
    if (!queue.held.empty()) queue.held.back().freed.push_back(memory);
  }
}

void hold_back(bool on) {
  const Locked machine;
  machine->holding = on;
  for (auto& [stream, queue] : machine->queues) queue.run_until(kEverything);
}

size_t queued_kernels(c10::Stream stream) { return Locked{}->queues[stream].held.size(); }

bool step(c10::Stream stream) {
  const Locked machine;
  Queue& queue = machine->live(stream);
  const bool any = !queue.held.empty();
  queue.run_until(queue.done + 1);
  return any;
}

int64_t host_waits() { return Locked{}->waits; }

void set_dead(c10::Stream stream, bool dead) {
  const Locked machine;
  Queue& queue = machine->queues[stream];
  queue.dead = dead;
  queue.done = queue.end();
  queue.held.clear();
}

Graph capture(const std::function<void()>& work) {
  Graph graph;
  const c10::Stream stream = current_stream();
  Locked{}->live(stream).capture = &graph;
  {
    const auto end = c10::make_scope_exit([&] { Locked{}->queues[stream].capture = nullptr; });
    work();
  }
  return graph;
}

void replay(const Graph& graph) {
  run_queued_work(current_stream());
  for (const auto& work : graph.steps) work();
}

}  // namespace atguard::rehearsal
