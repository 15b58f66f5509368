#include "src/rehearsal/machine/streams.h"

#include <algorithm>
#include <utility>

#include "src/rehearsal/machine/controls.h"
#include "src/rehearsal/machine/devices.h"
#include "src/rehearsal/machine/state.h"

namespace atguard::rehearsal {
namespace {

/// One thread at a time runs work. The work of one stream may run that of another.
class Turn {
 public:
  Turn() {
    if (depth++ == 0) lock_.emplace();
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { --depth; }

 private:
  struct Runner {};

  static inline constinit thread_local int depth = 0;
  std::optional<Exclusive<Runner>> lock_;
};

void finish(Mark mark) {
  Queue::Item item;
  const Locked machine;
  Queue& queue = machine->queues[mark.stream];
  if (queue.done != mark.position) return;
  item = std::move(queue.items.front());
  queue.items.pop_front();
  ++queue.done;
  for (const auto& time : item.times) *time = std::chrono::steady_clock::now();
}

/// @returns false if there is nothing to run before the mark, or this thread is already running it.
bool run_one(Mark limit) {
  Work work;
  Mark mark{limit.stream, 0};
  {
    const Locked machine;
    Queue& queue = machine->queues[limit.stream];
    if (queue.done >= limit.position || queue.items.empty()) return false;
    work = std::exchange(queue.items.front().work, nullptr);
    mark.position = queue.done;
  }
  if (!work) return false;
  try {
    work();
  } catch (...) {
    finish(mark);
    throw;
  }
  finish(mark);
  return true;
}

/// The ends of the streams that satisfy `wanted` and have work queued.
template <class Wanted>
std::vector<Mark> ends_of(const Machine& machine, const Wanted& wanted) {
  std::vector<Mark> ends;
  for (const auto& [stream, queue] : machine.queues) {
    if (!queue.items.empty() && wanted(stream, queue)) ends.push_back({stream, queue.end()});
  }
  return ends;
}

/// The default stream and blocking streams each wait for the other's work.
std::vector<Mark> implicit_waits(const Machine& machine, Stream own, const Queue& queue) {
  if (!machine.holding) return {};
  return ends_of(machine, [&](Stream stream, const Queue& other) {
    return stream.gpu == own.gpu &&
           (own.id == 0 ? other.options.blocking : queue.options.blocking && stream.id == 0);
  });
}

void run_all(const std::vector<Mark>& marks) { std::ranges::for_each(marks, run_until); }

/// The stream's end, for a host that asks whether it has been reached.
Mark observed_end(Machine& machine, Stream stream) {
  if (Capture* capture = machine.recorder_of(stream)) capture->void_with(Code::CaptureUnsupported);
  machine.unsafe_call();
  return {stream, machine.live(stream).end()};
}

}  // namespace

Queue& Machine::live(Stream stream) {
  use_gpu(stream.gpu);
  Queue& queue = queues[stream];
  require(!queue.dead, Code::Assert);
  return queue;
}

void run_until(Mark mark) {
  if (const Locked machine; machine->queues[mark.stream].done >= mark.position) return;
  const Turn turn;
  while (run_one(mark)) {
  }
}

Stream create_stream(int gpu, StreamOptions options) {
  const Locked machine;
  const Stream stream{use_gpu(gpu), ++machine->last_id};
  machine->queues[stream].options = options;
  return stream;
}

StreamOptions options_of(Stream stream) { return Locked{}->queues[stream].options; }

void enqueue(Stream stream, Work work) {
  Mark end{stream, 0};
  {
    const Locked machine;
    Queue& queue = machine->live(stream);
    if (Capture* capture = machine->recorder_of(stream)) {
      return capture->add(stream, [work = std::move(work)](Stream on) { enqueue(on, work); });
    }
    if (std::vector<Mark> first = implicit_waits(*machine, stream, queue); !first.empty()) {
      work = [first = std::move(first), then = std::move(work)] {
        run_all(first);
        then();
      };
    }
    queue.items.push_back({std::move(work)});
    if (!machine->holding) end.position = queue.end();
  }
  run_until(end);
}

void catch_up(Stream stream) {
  std::vector<Mark> ends;
  {
    const Locked machine;
    const Queue& queue = machine->live(stream);
    if (machine->recorder_of(stream) != nullptr) return;
    ends = implicit_waits(*machine, stream, queue);
    if (!queue.items.empty()) ends.push_back({stream, queue.end()});
  }
  run_all(ends);
}

void catch_up_gpu(int gpu) {
  const std::vector<Mark> ends =
      ends_of(*Locked{}, [&](Stream stream, const Queue& /*queue*/) { return stream.gpu == gpu; });
  run_all(ends);
}

bool is_idle(Stream stream) {
  const Locked machine;
  return observed_end(*machine, stream).position == machine->queues[stream].done;
}

void wait_for(Stream stream) {
  {
    const Locked machine;
    observed_end(*machine, stream);
    ++machine->waits;
  }
  catch_up(stream);
}

void wait_for_gpu(int gpu) {
  {
    const Locked machine;
    bool capturing = false;
    for (Capture& capture : machine->captures) {
      if (capture.origin.gpu == gpu) capturing = capture.voided = true;
    }
    require(!capturing, Code::CaptureUnsupported);
    use_gpu(gpu);
    for (const auto& [stream, queue] : machine->queues) {
      require(stream.gpu != gpu || !queue.dead, Code::Assert);
    }
    ++machine->waits;
  }
  catch_up_gpu(gpu);
}

void keep_for_queued_work(const std::shared_ptr<void>& object) {
  const Locked machine;
  for (const Capture& capture : machine->captures) capture.graph->kept.push_back(object);
  for (auto& [stream, queue] : machine->queues) {
    if (!queue.items.empty()) queue.items.back().kept.push_back(object);
  }
}

void keep_for_queued_work(Stream stream, std::shared_ptr<void> object) {
  const Locked machine;
  Queue& queue = machine->queues[stream];
  if (!queue.items.empty()) queue.items.back().kept.push_back(std::move(object));
}

size_t queued_work(Stream stream) { return Locked{}->queues[stream].items.size(); }

bool run_next(Stream stream) {
  const Mark next{stream, Locked{}->live(stream).done + 1};
  const Turn turn;
  return run_one(next);
}

void set_dead(Stream stream, bool dead) {
  std::deque<Queue::Item> lost;
  const Locked machine;
  Queue& queue = machine->queues[stream];
  queue.dead = dead;
  queue.done = queue.end();
  lost.swap(queue.items);
}

bool any_stream_is_dead() {
  return std::ranges::any_of(Locked{}->queues, [](const auto& entry) { return entry.second.dead; });
}

void hold_back(bool on) {
  Locked{}->holding = on;
  for (int gpu = 0; gpu < kGpus; ++gpu) catch_up_gpu(gpu);
}

int64_t host_waits() { return Locked{}->waits; }

}  // namespace atguard::rehearsal
