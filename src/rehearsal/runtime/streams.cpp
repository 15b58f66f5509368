// Streams and events.
#include "src/rehearsal/runtime/streams.h"

#include <algorithm>

#include "src/rehearsal/machine/devices.h"
#include "src/rehearsal/runtime/functions.h"
#include "src/rehearsal/runtime/handles.h"

namespace atguard::rehearsal {
namespace {

using Streams = Handles<cudaStream_t, Stream>;
using Events = Handles<cudaEvent_t, EventState>;

constexpr int kHighestPriority = -5;

void get_priority_range(int* lowest, int* highest) {
  if (lowest != nullptr) *lowest = 0;
  if (highest != nullptr) *highest = kHighestPriority;
}

void new_stream_with_priority(cudaStream_t* handle, unsigned flags, int priority) {
  const StreamOptions options{(flags & cudaStreamNonBlocking) == 0,
                              std::clamp(priority, kHighestPriority, 0)};
  out(handle) = Streams::add(std::make_shared<Stream>(create_stream(current_gpu(), options)));
}

void new_stream_with_flags(cudaStream_t* handle, unsigned flags) {
  new_stream_with_priority(handle, flags, 0);
}

void new_stream(cudaStream_t* handle) { new_stream_with_flags(handle, cudaStreamDefault); }

void get_priority(cudaStream_t stream, int* priority) {
  out(priority) = options_of(stream_of(stream)).priority;
}

void get_stream_flags(cudaStream_t handle, unsigned* flags) {
  const Stream stream = stream_of(handle);
  out(flags) =
      stream.id == 0 || options_of(stream).blocking ? cudaStreamDefault : cudaStreamNonBlocking;
}

void get_stream_device(cudaStream_t stream, int* gpu) { out(gpu) = stream_of(stream).gpu; }

void query_stream(cudaStream_t stream) { require(is_idle(stream_of(stream)), Code::NotReady); }

void synchronize_stream(cudaStream_t stream) {
  require_no_failed_launch();
  wait_for(stream_of(stream));
}

void launch_host_function(cudaStream_t stream, cudaHostFn_t function, void* data) {
  enqueue(stream_of(stream), [=] { function(data); });
}

void add_callback(cudaStream_t stream, cudaStreamCallback_t callback, void* data,
                  unsigned /*flags*/) {
  enqueue(stream_of(stream), [=] { callback(stream, cudaSuccess, data); });
}

void new_event_with_flags(cudaEvent_t* handle, unsigned flags) {
  out(handle) = Events::add(create_event(current_gpu(), (flags & cudaEventDisableTiming) == 0));
}

void new_event(cudaEvent_t* handle) { new_event_with_flags(handle, cudaEventDefault); }

void record_with_flags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  record(Events::at(event), stream_of(stream),
         flags == cudaEventRecordExternal ? InGraph::External : InGraph::Internal);
}

void record_event(cudaEvent_t event, cudaStream_t stream) {
  record_with_flags(event, stream, cudaEventRecordDefault);
}

void wait_for_event(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  queue_wait(stream_of(stream), Events::at(event),
             flags == cudaEventWaitExternal ? InGraph::External : InGraph::Internal);
}

void query_event(cudaEvent_t event) { require(has_happened(Events::at(event)), Code::NotReady); }

void synchronize_event(cudaEvent_t event) {
  require_no_failed_launch();
  wait_for(Events::at(event));
}

void get_elapsed_time(float* milliseconds, cudaEvent_t first, cudaEvent_t second) {
  out(milliseconds) =
      static_cast<float>(milliseconds_between(Events::at(first), Events::at(second)));
}

}  // namespace

Stream stream_of(cudaStream_t handle, int gpu) {
  if (handle == nullptr || handle == cudaStreamLegacy) return {gpu, 0};
  if (handle == cudaStreamPerThread) throw refusal_of("the per-thread default stream");
  return *Streams::at(handle);
}

Stream stream_of(cudaStream_t handle) { return stream_of(handle, current_gpu()); }

Functions stream_functions() {
  return {ATGUARD_SIMULATED(cudaDeviceGetStreamPriorityRange, get_priority_range),
          ATGUARD_SIMULATED(cudaStreamCreate, new_stream),
          ATGUARD_SIMULATED(cudaStreamCreateWithFlags, new_stream_with_flags),
          ATGUARD_SIMULATED(cudaStreamCreateWithPriority, new_stream_with_priority),
          ATGUARD_SIMULATED(cudaStreamDestroy, Streams::remove),
          ATGUARD_SIMULATED(cudaStreamGetPriority, get_priority),
          ATGUARD_SIMULATED(cudaStreamGetFlags, get_stream_flags),
          ATGUARD_SIMULATED(cudaStreamGetDevice, get_stream_device),
          ATGUARD_SIMULATED(cudaStreamQuery, query_stream),
          ATGUARD_SIMULATED(cudaStreamSynchronize, synchronize_stream),
          ATGUARD_SIMULATED(cudaStreamWaitEvent, wait_for_event),
          ATGUARD_SIMULATED(cudaLaunchHostFunc, launch_host_function),
          ATGUARD_SIMULATED(cudaStreamAddCallback, add_callback),
          ATGUARD_SIMULATED(cudaEventCreate, new_event),
          ATGUARD_SIMULATED(cudaEventCreateWithFlags, new_event_with_flags),
          ATGUARD_SIMULATED(cudaEventDestroy, Events::remove),
          ATGUARD_SIMULATED(cudaEventRecord, record_event),
          ATGUARD_SIMULATED(cudaEventRecordWithFlags, record_with_flags),
          ATGUARD_SIMULATED(cudaEventQuery, query_event),
          ATGUARD_SIMULATED(cudaEventSynchronize, synchronize_event),
          ATGUARD_SIMULATED(cudaEventElapsedTime, get_elapsed_time)};
}

}  // namespace atguard::rehearsal
