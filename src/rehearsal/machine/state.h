// What streams.cpp, events.cpp and graphs.cpp share.
#pragma once

#include <chrono>
#include <deque>
#include <list>
#include <map>
#include <set>
#include <thread>

#include "src/rehearsal/machine/exclusive.h"
#include "src/rehearsal/machine/failure.h"
#include "src/rehearsal/machine/graphs.h"

namespace atguard::rehearsal {

using Time = std::chrono::steady_clock::time_point;

/// The point at which a stream has done so many pieces of work.
struct Mark {
  Stream stream;
  uint64_t position;
};

struct Queue {
  struct Item {
    Work work;
    std::vector<std::shared_ptr<void>> kept{};
    /// Set when the work has run.
    std::vector<std::shared_ptr<Time>> times{};
  };

  StreamOptions options;
  std::deque<Item> items;
  /// The count of items that have left.
  uint64_t done = 0;
  bool dead = false;

  uint64_t end() const { return done + items.size(); }
};

struct Capture {
  using Nodes = std::set<uintptr_t>;

  uint64_t id;
  Stream origin;
  CaptureMode mode;
  std::thread::id thread = std::this_thread::get_id();
  bool voided = false;
  std::shared_ptr<Graph> graph = std::make_shared<Graph>();
  /// The streams that take part, each with the nodes that its next one will depend on.
  std::map<Stream, Nodes> streams{};
  /// The nodes that no other depends on.
  Nodes leaves{};

  void add(Stream stream, std::function<void(Stream)> node);
  [[noreturn]] void void_with(Code code);
};

struct Machine {
  std::map<Stream, Queue> queues;
  std::list<Capture> captures;
  uint64_t last_id = 0;
  int64_t waits = 0;
  bool holding = false;

  /// @throws CudaFailure if the stream is dead.
  Queue& live(Stream stream);
  Capture* capture_of(Stream stream);
  /// The capture that would record the stream's next work, if it may take work at all.
  Capture* recorder_of(Stream stream);
  void unsafe_call();
};

/// Work never runs, and is never destroyed, under this lock.
using Locked = Exclusive<Machine>;

void run_until(Mark mark);
/// Holds an object until the work that is queued on one stream has run.
void keep_for_queued_work(Stream stream, std::shared_ptr<void> object);

}  // namespace atguard::rehearsal
