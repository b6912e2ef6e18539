// Stream-ordered allocation. A pool here only counts: it keeps no memory back, so that a use after a free is
// always found.
// The tables in dropin/abi say which of CUDA's functions each of these is.
#pragma once

#include "dropin/abi/types.hpp"

namespace kernspect::dropin::api {

void allocate_from_pool(Address* result, size_t size, Handle pool_handle, Handle stream_handle);
void allocate_in_stream(Address* result, size_t size, Handle stream);
void free_in_stream(Address address, Handle stream_handle);
void create_pool(Handle* pool, const PoolProperties* properties);
void destroy_pool(Handle handle);
void get_default_pool(Handle* pool, int device);
void get_current_pool(Handle* pool, int device);
void set_current_pool(int device, Handle pool);
void get_pool_attribute(Handle handle, int attribute, void* value);
void set_pool_attribute(Handle handle, int attribute, void* value);
void trim_pool(Handle pool, size_t);
void get_pool_access(int* flags, Handle pool, const Location* location);
void set_pool_access(Handle pool, const AccessDescription* accesses, size_t count);
void get_graph_memory_attribute(int device, int attribute, void* value);
void set_graph_memory_attribute(int device, int attribute, void* value);
void trim_graph_memory(int device);

}  // namespace kernspect::dropin::api
