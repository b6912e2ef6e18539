#include "dropin/core/capture.hpp"

#include <algorithm>

#include "dropin/core/graphs.hpp"

namespace kernspect::dropin {
namespace {

[[noreturn]] void spoil(Capture& capture, Status status) {
  capture.is_invalid = true;
  refuse(status);
}

void require_valid(const Capture& capture) {
  require(!capture.is_invalid, Status::ErrorStreamCaptureInvalidated);
}

bool blocks_legacy_stream(const Capture& capture, const Context& context) {
  return std::ranges::any_of(capture.streams, [&context](const StreamPtr& stream) {
    return stream->context == &context && stream->is_blocking();
  });
}

// Requires: the caller holds the capture.
std::shared_ptr<Graph> close(Capture& capture) {
  for (const StreamPtr& member : std::exchange(capture.streams, {})) {
    member->frontier.clear();
    member->capture = nullptr;
  }
  capture.has_ended = true;
  std::erase_if(gpu().captures, [&capture](const auto& each) { return each.get() == &capture; });
  if (capture.owns_graph) capture.graph->is_owned = false;
  return std::move(capture.graph);
}

}  // namespace

CaptureMode& thread_capture_mode() {
  thread_local CaptureMode mode = CaptureMode::Global;
  return mode;
}

void begin_capture(const StreamPtr& stream, CaptureMode mode, std::shared_ptr<Graph> graph,
                   std::vector<Node*> frontier) {
  require(mode >= CaptureMode::Global && mode <= CaptureMode::Relaxed);
  require(stream != stream->context->legacy, Status::ErrorStreamCaptureUnsupported);
  require(!stream->capture, Status::ErrorIllegalState);
  const bool owns_graph = !graph;
  if (owns_graph) {
    graph = create_graph();
    graph->is_owned = true;
  }
  stream->capture = std::make_shared<Capture>(
      Capture{++gpu().last_id, std::move(graph), owns_graph, mode, std::this_thread::get_id(), {stream}});
  stream->frontier = std::move(frontier);
  gpu().captures.push_back(stream->capture);
}

Handle end_capture(Stream& stream) {
  const std::shared_ptr<Capture> capture = stream.capture;
  require(capture != nullptr, Status::ErrorIllegalState);
  if (capture->streams.front().get() != &stream) spoil(*capture, Status::ErrorStreamCaptureUnmatched);
  require(capture->mode == CaptureMode::Relaxed || capture->thread == std::this_thread::get_id(),
          Status::ErrorStreamCaptureWrongThread);
  std::vector<Node*> loose;
  for (const StreamPtr& member : capture->streams)
    std::ranges::copy(member->frontier, std::back_inserter(loose));
  if (!capture->is_invalid && all_lead_to(loose, stream.frontier)) return close(*capture)->handle;
  abandon_capture(stream);
  refuse(capture->is_invalid ? Status::ErrorStreamCaptureInvalidated : Status::ErrorStreamCaptureUnjoined);
}

void abandon_capture(Stream& stream) {
  const std::shared_ptr<Capture> capture = stream.capture;
  const std::shared_ptr<Graph> graph = close(*capture);
  if (capture->owns_graph) destroy_graph(*graph);
}

void capture_command(Stream& stream, Command command) {
  require_valid(*stream.capture);
  stream.frontier = {&add_node(*stream.capture->graph, share(std::move(command)), stream.frontier)};
}

void capture_record(Event& event, const Stream& stream) {
  require_valid(*stream.capture);
  event.capture = stream.capture;
  event.frontier = stream.frontier;
}

void capture_wait(const StreamPtr& stream, const Event& event, bool is_legacy) {
  if (!event.capture) {
    if (event.recorded) spoil(*stream->capture, Status::ErrorStreamCaptureIsolation);
    return;
  }
  Capture& capture = *event.capture;
  if (capture.has_ended) {
    if (stream->capture) spoil(*stream->capture, Status::ErrorStreamCaptureIsolation);
    refuse(Status::ErrorInvalidValue);
  }
  require_valid(capture);
  if (is_legacy) spoil(capture, Status::ErrorStreamCaptureImplicit);
  if (!stream->capture) {
    stream->capture = event.capture;
    capture.streams.push_back(stream);
  } else if (stream->capture != event.capture) {
    stream->capture->is_invalid = true;
    spoil(capture, Status::ErrorStreamCaptureMerge);
  }
  extend_frontier(*stream, event.frontier);
}

void extend_frontier(Stream& stream, std::span<Node* const> nodes) {
  for (Node* node : nodes) {
    if (std::ranges::count(stream.frontier, node) == 0) stream.frontier.push_back(node);
  }
}

void forbid_in_capture(const Stream& stream) {
  if (stream.capture) spoil(*stream.capture, Status::ErrorStreamCaptureUnsupported);
}

bool has_blocking_capture(const Context& context) {
  return std::ranges::any_of(gpu().captures,
                             [&](const auto& capture) { return blocks_legacy_stream(*capture, context); });
}

void forbid_legacy_stream_in_capture(const Context& context) {
  for (const std::shared_ptr<Capture>& capture : gpu().captures) {
    if (blocks_legacy_stream(*capture, context)) spoil(*capture, Status::ErrorStreamCaptureImplicit);
  }
}

void forbid_unsafe_call() {
  const CaptureMode own = thread_capture_mode();
  for (const std::shared_ptr<Capture>& capture : gpu().captures) {
    const bool is_ours = capture->thread == std::this_thread::get_id();
    const bool forbids = is_ours ? capture->mode != CaptureMode::Relaxed && own != CaptureMode::Relaxed
                                 : capture->mode == CaptureMode::Global && own == CaptureMode::Global;
    if (forbids) spoil(*capture, Status::ErrorStreamCaptureUnsupported);
  }
}

void forbid_any_capture(const Context& context) {
  for (const std::shared_ptr<Capture>& capture : gpu().captures) {
    if (capture->streams.front()->context == &context) spoil(*capture, Status::ErrorStreamCaptureUnsupported);
  }
}

}  // namespace kernspect::dropin
