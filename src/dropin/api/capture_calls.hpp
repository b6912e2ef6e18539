// Capturing the work of streams into a graph.
// The tables in dropin/abi say which of CUDA's functions each of these is.
#pragma once

#include "dropin/abi/types.hpp"

namespace kernspect::dropin::api {

void begin_stream_capture(Handle stream, CaptureMode mode);
void begin_capture_to_graph(Handle stream, Handle graph_handle, const Handle* dependencies,
                            const EdgeData* edges, size_t count, CaptureMode mode);
void end_stream_capture(Handle stream, Handle* graph);
void get_capture_info(Handle handle, CaptureStatus* status, uint64_t* id, Handle* graph,
                      const Handle** dependencies, const EdgeData** edges, size_t* count);
void get_capture_info_without_edges(Handle stream, CaptureStatus* status, uint64_t* id, Handle* graph,
                                    const Handle** dependencies, size_t* count);
void get_capture_id(Handle stream, CaptureStatus* status, uint64_t* id);
void get_capture_status(Handle stream, CaptureStatus* status);
void update_capture_dependencies(Handle handle, const Handle* dependencies, const EdgeData* edges,
                                 size_t count, unsigned flags);
void update_capture_dependencies_without_edges(Handle stream, const Handle* dependencies, size_t count,
                                               unsigned flags);
void exchange_capture_mode(CaptureMode* mode);

}  // namespace kernspect::dropin::api
