#include "dropin/api/capture_calls.hpp"

#include "dropin/api/node_forms.hpp"
#include "dropin/core/capture.hpp"
#include "dropin/core/graphs.hpp"
#include "dropin/core/streams.hpp"

namespace kernspect::dropin::api {
namespace {

std::vector<Node*> nodes_in(const Graph& graph, const Handle* handles, const EdgeData* edges, size_t count) {
  require_plain_edges(edges, count);
  std::vector<Node*> nodes = nodes_for(handles, count);
  for (const Node* node : nodes) require(node->graph == &graph);
  return nodes;
}

}  // namespace

void begin_stream_capture(Handle stream, CaptureMode mode) {
  begin_capture(stream_for(stream), mode, nullptr, {});
}

void begin_capture_to_graph(Handle stream, Handle graph_handle, const Handle* dependencies,
                            const EdgeData* edges, size_t count, CaptureMode mode) {
  const std::shared_ptr<Graph> graph = gpu().graphs.get(graph_handle);
  begin_capture(stream_for(stream), mode, graph, nodes_in(*graph, dependencies, edges, count));
}

void end_stream_capture(Handle stream, Handle* graph) {
  store_if_wanted(graph, nullptr);
  store_if_wanted(graph, end_capture(*stream_for(stream)));
}

void get_capture_info(Handle handle, CaptureStatus* status, uint64_t* id, Handle* graph,
                      const Handle** dependencies, const EdgeData** edges, size_t* count) {
  const StreamPtr stream = stream_for(handle);
  require(stream != stream->context->legacy || !has_blocking_capture(*stream->context),
          Status::ErrorStreamCaptureImplicit);
  const Capture* capture = stream->capture.get();
  given(status) = CaptureStatus::None;
  if (capture == nullptr) return;
  *status = capture->is_invalid ? CaptureStatus::Invalidated : CaptureStatus::Active;
  stream->shown_frontier.clear();
  for (const Node* node : stream->frontier) stream->shown_frontier.push_back(node->handle);
  stream->shown_edges.resize(stream->frontier.size());
  store_if_wanted(id, capture->id);
  store_if_wanted(graph, capture->graph->handle);
  store_if_wanted(dependencies, stream->shown_frontier.data());
  store_if_wanted(edges, stream->shown_edges.data());
  store_if_wanted(count, stream->frontier.size());
}

void get_capture_info_without_edges(Handle stream, CaptureStatus* status, uint64_t* id, Handle* graph,
                                    const Handle** dependencies, size_t* count) {
  get_capture_info(stream, status, id, graph, dependencies, nullptr, count);
}

void get_capture_id(Handle stream, CaptureStatus* status, uint64_t* id) {
  get_capture_info(stream, status, id, nullptr, nullptr, nullptr, nullptr);
}

void get_capture_status(Handle stream, CaptureStatus* status) {
  get_capture_id(stream, status, nullptr);
}

void update_capture_dependencies(Handle handle, const Handle* dependencies, const EdgeData* edges,
                                 size_t count, unsigned flags) {
  constexpr unsigned kReplaces = 1;
  const StreamPtr stream = stream_for(handle);
  require(stream->capture != nullptr, Status::ErrorIllegalState);
  require(flags <= kReplaces);
  const std::vector<Node*> nodes = nodes_in(*stream->capture->graph, dependencies, edges, count);
  if (flags == kReplaces) stream->frontier.clear();
  extend_frontier(*stream, nodes);
}

void update_capture_dependencies_without_edges(Handle stream, const Handle* dependencies, size_t count,
                                               unsigned flags) {
  update_capture_dependencies(stream, dependencies, nullptr, count, flags);
}

void exchange_capture_mode(CaptureMode* mode) {
  require(given(mode) >= CaptureMode::Global && *mode <= CaptureMode::Relaxed);
  std::swap(*mode, thread_capture_mode());
}

}  // namespace kernspect::dropin::api
