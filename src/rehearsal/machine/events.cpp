#include "src/rehearsal/machine/devices.h"
#include "src/rehearsal/machine/state.h"

namespace atguard::rehearsal {

/// Read and written under the machine's lock.
struct EventState {
  int gpu;
  bool timed;
  /// Where it was last recorded: in a stream, in a capture, or nowhere.
  std::optional<Mark> mark{};
  std::shared_ptr<Time> time{};
  uint64_t capture = 0;
  Capture::Nodes nodes{};
};

namespace {

Capture* open_capture_of(Machine& machine, const EventState& event) {
  for (Capture& capture : machine.captures) {
    if (capture.id == event.capture) return &capture;
  }
  return nullptr;
}

/// What a host that asks about the event has to wait for, if anything.
std::optional<Mark> outstanding(Machine& machine, const EventState& event) {
  if (Capture* capture = open_capture_of(machine, event)) capture->void_with(Code::CapturedEvent);
  require(event.capture == 0, Code::CapturedEvent);
  machine.unsafe_call();
  if (event.mark && machine.live(event.mark->stream).done < event.mark->position) return event.mark;
  return std::nullopt;
}

}  // namespace

Event create_event(int gpu, bool timed) {
  return std::make_shared<EventState>(EventState{use_gpu(gpu), timed});
}

void record(const Event& event, Stream stream, InGraph use) {
  require(event->gpu == stream.gpu, Code::InvalidHandle);
  const Locked machine;
  Queue& queue = machine->live(stream);
  Capture* const capture = machine->recorder_of(stream);
  if (use == InGraph::External) {
    require(capture != nullptr, Code::IllegalState);
    return capture->add(stream, [event](Stream on) { record(event, on); });
  }
  *event = {event->gpu, event->timed};
  if (capture != nullptr) {
    event->capture = capture->id;
    event->nodes = capture->streams[stream];
    return;
  }
  event->mark = {stream, queue.end()};
  if (!event->timed) return;
  event->time = std::make_shared<Time>(std::chrono::steady_clock::now());
  if (!queue.items.empty()) queue.items.back().times.push_back(event->time);
}

void queue_wait(Stream stream, const Event& event, InGraph use) {
  Mark mark{};
  {
    const Locked machine;
    machine->live(stream);
    Capture* const own = machine->recorder_of(stream);
    if (use == InGraph::External) {
      require(own != nullptr, Code::IllegalState);
      return own->add(stream, [event](Stream on) { queue_wait(on, event); });
    }
    if (Capture* const other = open_capture_of(*machine, *event)) {
      require(!other->voided, Code::CaptureInvalidated);
      if (stream.id == 0) other->void_with(Code::CaptureImplicit);
      if (own != nullptr && own != other) {
        own->voided = true;
        other->void_with(Code::CaptureMerge);
      }
      return other->streams[stream].insert(event->nodes.begin(), event->nodes.end());
    }
    require(event->capture == 0, Code::InvalidValue);
    if (!event->mark) return;
    if (own != nullptr) own->void_with(Code::CaptureIsolation);
    mark = *event->mark;
    if (mark.stream == stream || machine->live(mark.stream).done >= mark.position) return;
  }
  enqueue(stream, [mark] { run_until(mark); });
}

bool has_happened(const Event& event) { return !outstanding(*Locked{}, *event); }

void wait_for(const Event& event) {
  std::optional<Mark> mark;
  {
    const Locked machine;
    mark = outstanding(*machine, *event);
    ++machine->waits;
  }
  if (mark) run_until(*mark);
}

double milliseconds_between(const Event& first, const Event& second) {
  const Locked machine;
  require(!outstanding(*machine, *first) && !outstanding(*machine, *second), Code::NotReady);
  require(first->time && second->time, Code::InvalidHandle);
  return std::chrono::duration<double, std::milli>{*second->time - *first->time}.count();
}

}  // namespace atguard::rehearsal
