#include "src/rehearsal/machine/graphs.h"

#include <algorithm>
#include <utility>

#include "src/rehearsal/machine/state.h"

namespace atguard::rehearsal {
namespace {

constinit thread_local CaptureMode this_mode = CaptureMode::Global;

bool forbids_unsafe_calls(const Capture& capture) {
  if (this_mode == CaptureMode::Relaxed) return false;
  if (capture.thread == std::this_thread::get_id()) return capture.mode != CaptureMode::Relaxed;
  return this_mode == CaptureMode::Global && capture.mode == CaptureMode::Global;
}

}  // namespace

void Capture::add(Stream stream, std::function<void(Stream)> node) {
  graph->nodes.push_back(std::move(node));
  for (const uintptr_t earlier : streams[stream]) leaves.erase(earlier);
  streams[stream] = {graph->nodes.size()};
  leaves.insert(graph->nodes.size());
}

void Capture::void_with(Code code) {
  voided = true;
  throw CudaFailure{code};
}

Capture* Machine::capture_of(Stream stream) {
  for (Capture& capture : captures) {
    if (capture.streams.contains(stream)) return &capture;
  }
  return nullptr;
}

Capture* Machine::recorder_of(Stream stream) {
  for (Capture& capture : captures) {
    for (const auto& [other, nodes] : capture.streams) {
      if (stream == Stream{other.gpu, 0} && queues[other].options.blocking) {
        capture.void_with(Code::CaptureImplicit);
      }
    }
  }
  Capture* const capture = capture_of(stream);
  require(capture == nullptr || !capture->voided, Code::CaptureInvalidated);
  return capture;
}

void Machine::unsafe_call() {
  bool forbidden = false;
  for (Capture& capture : captures) {
    if (forbids_unsafe_calls(capture)) forbidden = capture.voided = true;
  }
  require(!forbidden, Code::CaptureUnsupported);
}

CaptureMode exchange_capture_mode(CaptureMode mode) { return std::exchange(this_mode, mode); }

void unsafe_call() { Locked{}->unsafe_call(); }

void begin_capture(Stream stream, CaptureMode mode) {
  require(stream.id != 0, Code::CaptureUnsupported);
  const Locked machine;
  machine->live(stream);
  require(machine->capture_of(stream) == nullptr, Code::IllegalState);
  machine->captures.push_back({++machine->last_id, stream, mode});
  machine->captures.back().streams[stream] = {};
}

std::shared_ptr<Graph> end_capture(Stream stream) {
  std::list<Capture> ended;
  const Locked machine;
  Capture* const capture = machine->capture_of(stream);
  require(capture != nullptr, Code::IllegalState);
  if (capture->origin != stream) capture->void_with(Code::CaptureUnmatched);
  require(capture->mode == CaptureMode::Relaxed || capture->thread == std::this_thread::get_id(),
          Code::CaptureWrongThread);
  ended.splice(ended.end(), machine->captures,
               std::ranges::find(machine->captures, capture->id, &Capture::id));
  require(!capture->voided, Code::CaptureInvalidated);
  require(std::ranges::includes(capture->streams[stream], capture->leaves), Code::CaptureUnjoined);
  return capture->graph;
}

std::optional<CaptureInfo> capture_of(Stream stream) {
  const Locked machine;
  machine->live(stream);
  Capture* const capture = machine->capture_of(stream);
  if (capture == nullptr) return std::nullopt;
  const Capture::Nodes& nodes = capture->streams[stream];
  return {{capture->id, capture->voided, capture->graph, {nodes.begin(), nodes.end()}}};
}

void keep_in_graph(Graph& graph, std::shared_ptr<void> object) {
  const Locked machine;
  graph.kept.push_back(std::move(object));
}

void launch(const std::shared_ptr<const Graph>& graph, Stream stream) {
  if (const Locked machine; Capture* capture = machine->recorder_of(stream)) {
    capture->void_with(Code::CaptureUnsupported);
  }
  for (const auto& node : graph->nodes) node(stream);
  keep_for_queued_work(stream, std::const_pointer_cast<Graph>(graph));
}

}  // namespace atguard::rehearsal
