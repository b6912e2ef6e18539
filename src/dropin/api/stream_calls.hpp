// Streams, events and host functions.
// The tables in dropin/abi say which of CUDA's functions each of these is.
#pragma once

#include "dropin/abi/types.hpp"

namespace kernspect::dropin::api {

void create_stream_with_priority(Handle* stream, unsigned flags, int priority);
void create_stream_with_flags(Handle* stream, unsigned flags);
void create_plain_stream(Handle* stream);
void destroy_stream(Handle handle);
void get_priority_range(int* least, int* greatest);
void get_stream_priority(Handle stream, int* priority);
void get_stream_flags(Handle stream, unsigned* flags);
void get_stream_id(Handle stream, uint64_t* id);
void get_stream_device(Handle stream, int* device);
void get_stream_context(Handle stream, Handle* context);
void get_stream_contexts(Handle stream, Handle* context, Handle* green_context);
void set_stream_attribute(Handle handle, LaunchAttributeId id, const AttributeValue* value);
void get_stream_attribute(Handle handle, LaunchAttributeId id, AttributeValue* value);
void copy_stream_attributes(Handle to, Handle from);
void synchronize_stream(Handle handle);
Status query_stream(Handle handle);
void make_stream_wait(Handle stream, Handle event, unsigned flags);
void launch_host_function(Handle stream, HostFunction function, void* data);
void add_callback(Handle handle, StreamCallback callback, void* data, unsigned flags);
void write_u32(Handle stream, Address address, uint32_t value, unsigned);
void write_u64(Handle stream, Address address, uint64_t value, unsigned);
void await_u32(Handle stream, Address address, uint32_t value, unsigned flags);
void await_u64(Handle stream, Address address, uint64_t value, unsigned flags);
void create_event_with_flags(Handle* result, unsigned flags);
void create_event(Handle* event);
void destroy_event(Handle event);
void record_with_flags(Handle event, Handle stream, unsigned flags);
void record(Handle event, Handle stream);
Status query_event(Handle handle);
void synchronize_event(Handle handle);
Status get_elapsed_time(float* milliseconds, Handle start_handle, Handle end_handle);

}  // namespace kernspect::dropin::api
