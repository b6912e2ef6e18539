// Virtual memory, and memory and events that are shared with other processes.
// The tables in dropin/abi say which of CUDA's functions each of these is.
#pragma once

#include "dropin/abi/types.hpp"

namespace kernspect::dropin::api {

void get_granularity(size_t* granule, const PhysicalProperties* properties, int);
void reserve_addresses(Address* start, size_t size, size_t alignment, Address, uint64_t flags);
void free_addresses(Address start, size_t size);
void create_physical(Handle* handle, size_t size, const PhysicalProperties* properties, uint64_t flags);
void release_physical(Handle handle);
void retain_physical(Handle* handle, Address address);
void get_physical_properties(PhysicalProperties* properties, Handle handle);
void map_physical(Address start, size_t size, size_t offset, Handle handle, uint64_t flags);
void unmap_physical(Address start, size_t size);
void set_access(Address start, size_t size, const AccessDescription* accesses, size_t count);
void get_access(uint64_t* flags, const Location* location, Address address);
void export_physical(void* descriptor, Handle handle, int type, uint64_t flags);
void import_physical(Handle* handle, void* descriptor, int type);
void share_memory(ShareableHandle* handle, Address address);
void open_shared_memory(Address* result, ShareableHandle handle, unsigned);
void close_shared_memory(Address address);
void export_pool(void* descriptor, Handle pool, int type, uint64_t flags);
void import_pool(Handle* pool, void* descriptor, int type, uint64_t flags);
void export_pool_in_runtime(void* descriptor, Handle pool, int type, unsigned flags);
void import_pool_in_runtime(Handle* pool, void* descriptor, int type, unsigned flags);
void import_from_pool(Address* result, Handle pool, const ShareableHandle* handle);
void share_event(ShareableHandle* handle, Handle event_handle);
void open_shared_event(Handle* result, ShareableHandle handle);

}  // namespace kernspect::dropin::api
