// Captures, graphs and user objects.
#include "src/rehearsal/machine/graphs.h"

#include <atomic>
#include <thread>
#include <utility>

#include "src/rehearsal/runtime/functions.h"
#include "src/rehearsal/runtime/handles.h"

namespace atguard::rehearsal {
namespace {

/// Set during the calls that give up a reference.
constinit thread_local bool releasing = false;

struct UserObject {
  UserObject(void* data, cudaHostFn_t destroy, unsigned references)
      : data(data), destroy(destroy), references(references) {}
  UserObject(const UserObject&) = delete;
  UserObject& operator=(const UserObject&) = delete;

  /// CUDA runs the destructor on a thread of its own. So it must not run inside a wait that ends a
  /// replay, whose caller may hold the lock that it needs.
  ~UserObject() {
    std::thread thread{destroy, data};
    releasing ? thread.join() : thread.detach();
  }

  void* data;
  cudaHostFn_t destroy;
  /// The program's own. Graphs hold theirs by sharing the object.
  std::atomic<unsigned> references;
};

using Graphs = Handles<cudaGraph_t, Graph>;
using Executables = Handles<cudaGraphExec_t, const Graph>;
using UserObjects = Handles<cudaUserObject_t, UserObject>;

template <class Table>
void give_up(auto handle) {
  auto object = Table::at(handle);
  Table::remove(handle);
  releasing = true;
  object.reset();
  releasing = false;
}

void destroy_graph(cudaGraph_t graph) { give_up<Graphs>(graph); }
void destroy_executable(cudaGraphExec_t graph) { give_up<Executables>(graph); }

void exchange_mode(cudaStreamCaptureMode* mode) {
  *mode = static_cast<cudaStreamCaptureMode>(
      exchange_capture_mode(static_cast<CaptureMode>(out(mode))));
}

void begin(cudaStream_t handle, cudaStreamCaptureMode mode) {
  const Stream stream = stream_of(handle);
  begin_capture(stream, static_cast<CaptureMode>(mode));
  Graphs::add(capture_of(stream)->graph);
}

void end(cudaStream_t handle, cudaGraph_t* graph) {
  out(graph) = nullptr;
  const Stream stream = stream_of(handle);
  const std::optional<CaptureInfo> capture = capture_of(stream);
  try {
    *graph = Graphs::handle_of(end_capture(stream).get());
  } catch (const CudaFailure&) {
    if (capture && !capture_of(stream)) Graphs::remove(Graphs::handle_of(capture->graph.get()));
    throw;
  }
}

void get_capture_info(cudaStream_t stream, cudaStreamCaptureStatus* status, unsigned long long* id,
                      cudaGraph_t* graph, const cudaGraphNode_t** dependencies,
                      const cudaGraphEdgeData** edges, size_t* count) {
  const std::optional<CaptureInfo> capture = capture_of(stream_of(stream));
  out(status) = cudaStreamCaptureStatusNone;
  if (!capture) return;
  *status = capture->voided ? cudaStreamCaptureStatusInvalidated : cudaStreamCaptureStatusActive;
  if (capture->voided) return;
  // The arrays are good until the thread asks again.
  thread_local std::vector<cudaGraphNode_t> nodes;
  thread_local std::vector<cudaGraphEdgeData> plain_edges;
  nodes.clear();
  for (const uintptr_t node : capture->dependencies) {
    nodes.push_back(reinterpret_cast<cudaGraphNode_t>(node));
  }
  plain_edges.resize(nodes.size());
  if (id != nullptr) *id = capture->id;
  if (graph != nullptr) *graph = Graphs::handle_of(capture->graph.get());
  if (dependencies != nullptr) *dependencies = nodes.data();
  if (edges != nullptr) *edges = plain_edges.data();
  if (count != nullptr) *count = nodes.size();
}

void get_capture_status(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  get_capture_info(stream, status, nullptr, nullptr, nullptr, nullptr, nullptr);
}

void get_nodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  const size_t all = Graphs::at(graph)->nodes.size();
  out(count) = nodes == nullptr ? all : std::min(all, out(count));
  for (size_t i = 0; nodes != nullptr && i < *count; ++i) {
    nodes[i] = reinterpret_cast<cudaGraphNode_t>(i + 1);
  }
}

void instantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long /*flags*/) {
  out(executable) = Executables::add(std::make_shared<const Graph>(*Graphs::at(graph)));
}

void launch_graph(cudaGraphExec_t graph, cudaStream_t stream) {
  launch(Executables::at(graph), stream_of(stream));
}

void new_user_object(cudaUserObject_t* handle, void* data, cudaHostFn_t destroy,
                     unsigned references, unsigned flags) {
  require(handle != nullptr && destroy != nullptr && references > 0 &&
              flags == cudaUserObjectNoDestructorSync,
          Code::InvalidValue);
  *handle = UserObjects::add(std::make_shared<UserObject>(data, destroy, references));
}

void retain_user_object(cudaUserObject_t object, unsigned count) {
  UserObjects::at(object)->references += count;
}

void release_user_object(cudaUserObject_t object, unsigned count) {
  require(count <= UserObjects::at(object)->references, Code::InvalidValue);
  const bool last = (UserObjects::at(object)->references -= count) == 0;
  if (last) give_up<UserObjects>(object);
}

void retain_in_graph(cudaGraph_t graph, cudaUserObject_t object, unsigned count, unsigned flags) {
  keep_in_graph(*Graphs::at(graph), UserObjects::at(object));
  if (flags == cudaGraphUserObjectMove) release_user_object(object, count);
}

}  // namespace

Functions graph_functions() {
  return {ATGUARD_SIMULATED(cudaThreadExchangeStreamCaptureMode, exchange_mode),
          ATGUARD_SIMULATED(cudaStreamBeginCapture, begin),
          ATGUARD_SIMULATED(cudaStreamEndCapture, end),
          ATGUARD_SIMULATED(cudaStreamIsCapturing, get_capture_status),
          ATGUARD_SIMULATED(cudaStreamGetCaptureInfo, get_capture_info),
          ATGUARD_SIMULATED(cudaGraphGetNodes, get_nodes),
          ATGUARD_SIMULATED(cudaGraphInstantiate, instantiate),
          ATGUARD_SIMULATED(cudaGraphInstantiateWithFlags, instantiate),
          ATGUARD_SIMULATED(cudaGraphLaunch, launch_graph),
          ATGUARD_SIMULATED(cudaGraphDestroy, destroy_graph),
          ATGUARD_SIMULATED(cudaGraphExecDestroy, destroy_executable),
          ATGUARD_SIMULATED(cudaUserObjectCreate, new_user_object),
          ATGUARD_SIMULATED(cudaUserObjectRetain, retain_user_object),
          ATGUARD_SIMULATED(cudaUserObjectRelease, release_user_object),
          ATGUARD_SIMULATED(cudaGraphRetainUserObject, retain_in_graph)};
}

}  // namespace atguard::rehearsal
