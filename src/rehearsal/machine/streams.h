// Simulated streams and events. Every function may throw CudaFailure.
#pragma once

#include <atguard/detail/export.h>

#include <compare>
#include <cstdint>
#include <functional>
#include <memory>

namespace atguard::rehearsal {

struct Stream {
  int gpu = 0;
  /// 0 is the GPU's default stream.
  uint64_t id = 0;

  auto operator<=>(const Stream&) const = default;
};

struct StreamOptions {
  /// Whether it takes turns with the default stream.
  bool blocking = false;
  int priority = 0;
};

ATGUARD_API Stream create_stream(int gpu, StreamOptions options = {});
StreamOptions options_of(Stream stream);

using Work = std::function<void()>;

/// Runs work now, or later if work is held back. A capture only records it.
ATGUARD_API void enqueue(Stream stream, Work work);
/// Lets the stream catch up, for work that must run at once. The host is not said to wait.
ATGUARD_API void catch_up(Stream stream);
/// The same for every stream of a GPU that is alive.
void catch_up_gpu(int gpu);

ATGUARD_API bool is_idle(Stream stream);
ATGUARD_API void wait_for(Stream stream);
ATGUARD_API void wait_for_gpu(int gpu);

/// Holds an object until all work that is queued now has run, and for the life of any graph that
/// is being captured.
void keep_for_queued_work(const std::shared_ptr<void>& object);

ATGUARD_API size_t queued_work(Stream stream);
/// Runs the oldest work that is held back. @returns false if there is none.
ATGUARD_API bool run_next(Stream stream);
ATGUARD_API void set_dead(Stream stream, bool dead);
ATGUARD_API bool any_stream_is_dead();

struct EventState;
using Event = std::shared_ptr<EventState>;

/// Under a capture, an event either orders the capture's own streams, or is external: then each
/// replay records it or waits for it.
enum class InGraph : uint8_t { Internal, External };

ATGUARD_API Event create_event(int gpu, bool timed);
ATGUARD_API void record(const Event& event, Stream stream, InGraph use = InGraph::Internal);
ATGUARD_API void queue_wait(Stream stream, const Event& event, InGraph use = InGraph::Internal);
ATGUARD_API bool has_happened(const Event& event);
ATGUARD_API void wait_for(const Event& event);
ATGUARD_API double milliseconds_between(const Event& first, const Event& second);

}  // namespace atguard::rehearsal
