// Simulated graphs, and CUDA's rules for capturing them. Every function may throw CudaFailure.
#pragma once

#include <optional>
#include <vector>

#include "src/rehearsal/machine/streams.h"

namespace atguard::rehearsal {

struct Graph {
  /// Each queues one captured call again, on the stream of a replay. A node's number is its
  /// position here plus one.
  std::vector<std::function<void(Stream)>> nodes;
  /// What lives as long as the graph, its copies and their queued replays.
  std::vector<std::shared_ptr<void>> kept;
};

/// The values are cudaStreamCaptureMode's.
enum class CaptureMode : uint8_t { Global, ThreadLocal, Relaxed };

/// Sets the calling thread's mode. @returns the old one.
ATGUARD_API CaptureMode exchange_capture_mode(CaptureMode mode);
/// Opens a call that CUDA deems unsafe, such as an allocation or a wait. It fails if a capture
/// forbids this thread such calls, and then voids that capture.
ATGUARD_API void unsafe_call();

ATGUARD_API void begin_capture(Stream stream, CaptureMode mode);
ATGUARD_API std::shared_ptr<Graph> end_capture(Stream stream);

struct CaptureInfo {
  uint64_t id;
  bool voided;
  std::shared_ptr<Graph> graph;
  /// The nodes that the stream's next one will depend on.
  std::vector<uintptr_t> dependencies;
};
ATGUARD_API std::optional<CaptureInfo> capture_of(Stream stream);

ATGUARD_API void keep_in_graph(Graph& graph, std::shared_ptr<void> object);
ATGUARD_API void launch(const std::shared_ptr<const Graph>& graph, Stream stream);

}  // namespace atguard::rehearsal
