#include <c10/core/impl/DeviceGuardImplInterface.h>

#include "src/rehearsal/front_c10/parts.h"
#include "src/rehearsal/ops/front.h"
#include "src/rehearsal/ops/gpus.h"

namespace atguard::rehearsal {
namespace {

thread_local std::array<c10::StreamId, kGpus> these_streams{};

c10::Stream stream_with_id(c10::DeviceIndex gpu, c10::StreamId id) {
  return c10::Stream{c10::Stream::UNSAFE, c10::Device{c10::kCUDA, valid_gpu(gpu)}, id};
}

const Event& event_at(const void* handle) { return *static_cast<const Event*>(handle); }

class Gpus final : public c10::impl::DeviceGuardImplInterface {
 public:
  c10::DeviceType type() const override { return c10::kCUDA; }
  c10::DeviceIndex deviceCount() const noexcept override { return kGpus; }
  c10::Device getDevice() const override {
    return {c10::kCUDA, static_cast<c10::DeviceIndex>(current_gpu())};
  }
  void setDevice(c10::Device device) const override { set_current_gpu(valid_gpu(device.index())); }
  void uncheckedSetDevice(c10::Device device) const noexcept override { setDevice(device); }
  c10::Device exchangeDevice(c10::Device device) const override {
    const c10::Device old = getDevice();
    setDevice(device);
    return old;
  }

  c10::Stream getStream(c10::Device device) const override {
    return stream_with_id(device.index(), these_streams[valid_gpu(device.index())]);
  }
  c10::Stream getDefaultStream(c10::Device device) const override {
    return stream_with_id(device.index(), 0);
  }
  c10::Stream getNewStream(c10::Device device, int /*priority*/) const override {
    const c10::DeviceIndex gpu = valid_gpu(device.index());
    return stream_with_id(gpu, static_cast<c10::StreamId>(create_stream(gpu).id));
  }
  c10::Stream getStreamFromGlobalPool(c10::Device device, bool /*urgent*/) const override {
    return getNewStream(device, 0);
  }
  c10::Stream exchangeStream(c10::Stream stream) const override {
    const c10::DeviceIndex gpu = valid_gpu(stream.device_index());
    return stream_with_id(gpu, std::exchange(these_streams[gpu], stream.id()));
  }
  bool queryStream(const c10::Stream& stream) const override {
    return as_libtorch([&] { return is_idle(simulated(stream)); });
  }
  void synchronizeStream(const c10::Stream& stream) const override {
    as_libtorch([&] { wait_for(simulated(stream)); });
  }
  void synchronizeDevice(c10::DeviceIndex gpu) const override {
    as_libtorch([&] { wait_for_gpu(valid_gpu(gpu)); });
  }

  void record(void** handle, const c10::Stream& stream, c10::DeviceIndex /*gpu*/,
              c10::EventFlag /*flag*/) const override {
    if (*handle == nullptr) *handle = new Event{create_event(stream.device_index(), true)};
    as_libtorch([&] { rehearsal::record(event_at(*handle), simulated(stream)); });
  }
  void destroyEvent(void* handle, c10::DeviceIndex /*gpu*/) const noexcept override {
    delete static_cast<Event*>(handle);
  }
  void block(void* handle, const c10::Stream& stream) const override {
    if (handle != nullptr) as_libtorch([&] { queue_wait(simulated(stream), event_at(handle)); });
  }
  bool queryEvent(void* handle) const override {
    return handle == nullptr || as_libtorch([&] { return has_happened(event_at(handle)); });
  }
  void synchronizeEvent(void* handle) const override {
    if (handle != nullptr) as_libtorch([&] { wait_for(event_at(handle)); });
  }
  double elapsedTime(void* first, void* second, c10::DeviceIndex /*gpu*/) const override {
    return as_libtorch([&] { return milliseconds_between(event_at(first), event_at(second)); });
  }
};

}  // namespace

void install_streams() {
  static const auto* const guards = new Gpus;
  c10::impl::registerDeviceGuard(c10::kCUDA, guards);
}

}  // namespace atguard::rehearsal
