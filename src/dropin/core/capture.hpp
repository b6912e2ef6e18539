// While a stream is captured, its commands become the nodes of a graph, and do not run. Each stream keeps a
// frontier, which is the nodes that its next one will depend on. An event carries a frontier to another
// stream, which thereby joins the capture:
//
//   launch A in s1           s1 has {A}
//   record e in s1           e has {A}
//   make s2 wait for e       s2 joins, with {A}
//   launch B in s2           B depends on A, and s2 has {B}
//
// Some calls are forbidden meanwhile, such as waiting for such a stream. A forbidden call fails, and spoils
// the capture.
//
// Requires, for all of these: the call lock is held.
#pragma once

#include "dropin/core/gpu.hpp"

namespace kernspect::dropin {

// Starts to capture `stream` into `graph`, or into a new graph if that is null.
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

// Returns how strict the calling thread is about the captures of others.
CaptureMode& thread_capture_mode();

// Refuses a call that waits for a captured stream, or asks how far it is.
void forbid_in_capture(const Stream& stream);

// Refuses work in the legacy stream if it would have to come after a blocking stream that is being captured.
void forbid_legacy_stream_in_capture(const Context& context);
bool has_blocking_capture(const Context& context);

// Refuses a call such as cudaMalloc, whose effect a graph would not repeat, if the modes of the captures
// forbid it.
void forbid_unsafe_call();

// Refuses a call that waits for all of a context's streams, if one of them is being captured.
void forbid_any_capture(const Context& context);

}  // namespace kernspect::dropin
