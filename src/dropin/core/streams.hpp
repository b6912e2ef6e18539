// The rules by which streams and events order commands.
//
// A command comes after the last one of its stream. The legacy stream, which is the usual null stream, also
// comes after all blocking streams of its context, and they come after it. A thread's own default stream is
// an ordinary blocking stream.
//
// While a stream is being captured, the same calls add nodes and edges to a graph instead.
//
// Requires, for all of these: the call lock is held.
#pragma once

#include "dropin/core/contexts.hpp"

namespace kernspect::dropin {

// Returns the stream that a handle stands for. Refuses if its context has had a fault.
StreamPtr stream_for(Handle handle);

StreamPtr create_stream(Context& context, uint32_t flags, int priority);

void enqueue(const StreamPtr& stream, Command command);

// Runs the command in its turn, and returns when it has ended. Requires: the stream is not being captured.
void run_and_wait(const StreamPtr& stream, const Command& command);

// Returns what the stream's next task must come after. Once that task is submitted, advance() makes it the
// last.
std::vector<TaskPtr> predecessors_in(Stream& stream);
void advance(Stream& stream, const TaskPtr& task);

// Returns what a wait for the stream must wait for. It leaves the order of streams as it is.
std::vector<TaskPtr> work_before(Stream& stream);

// With `is_external`, a captured record or wait is a node of its own, and not an edge.
void record_event(const std::shared_ptr<Event>& event, const StreamPtr& stream, bool is_external);
void wait_for_event(const StreamPtr& stream, const std::shared_ptr<Event>& event, bool is_external);

// Refuses an event whose last record was captured.
void require_real_record(const Event& event);

}  // namespace kernspect::dropin
