// Stream capture, and the calls that it forbids. A forbidden call fails, and spoils the capture.
// Requires, for all of these: the call lock is held.
#pragma once

#include "dropin/core/gpu.hpp"

namespace kernspect::dropin {

// With no graph, the capture makes one.
void begin_capture(const StreamPtr& stream, CaptureMode mode, std::shared_ptr<Graph> graph,
                   std::vector<Node*> frontier);
Handle end_capture(Stream& stream);

// Ends a capture, and drops its graph. Requires: the stream began it.
void abandon_capture(Stream& stream);

// Requires: the stream is being captured.
void capture_command(Stream& stream, Command command);
void capture_record(Event& event, const Stream& stream);
void extend_frontier(Stream& stream, std::span<Node* const> nodes);

// Requires: the stream is being captured, or the event was recorded in a capture.
void capture_wait(const StreamPtr& stream, const Event& event, bool is_legacy);

// How strict the calling thread is about the captures of others.
CaptureMode& thread_capture_mode();

// For a call that waits for the stream, or asks how far it is.
void forbid_in_capture(const Stream& stream);

// For work in the legacy stream, which would have to come after a blocking stream that is being captured.
void forbid_legacy_stream_in_capture(const Context& context);
bool has_blocking_capture(const Context& context);

// For a call such as cudaMalloc, whose effect a graph would not repeat.
void forbid_unsafe_call();

// For a call that waits for all of a context's streams.
void forbid_any_capture(const Context& context);

}  // namespace kernspect::dropin
