// Allocating and freeing each kind of memory, and questions about pointers.
// The tables in dropin/abi say which of CUDA's functions each of these is.
#pragma once

#include "dropin/abi/types.hpp"

namespace kernspect::dropin::api {

void allocate(Address* result, size_t size);
void allocate_managed(Address* result, size_t size, unsigned flags);
void allocate_pinned_with_flags(Address* result, size_t size, unsigned flags);
void allocate_pinned(Address* result, size_t size);
void allocate_pitched(Address* result, size_t* pitch, size_t width, size_t height);
void allocate_pitched_elements(Address* result, size_t* pitch, size_t width, size_t height,
                               unsigned element_size);
void allocate_3d(PitchedPointer* result, Extent3 extent);
void free_memory(Address address);
void free_pinned(Address address);
void register_host_memory(Address address, size_t size, unsigned flags);
void unregister_host_memory(Address address);
void get_device_pointer(Address* result, Address host, unsigned flags);
void get_host_flags(unsigned* flags, Address address);
void get_memory_info(size_t* available, size_t* total);
void get_address_range(Address* start, size_t* size, Address address);
void get_pointer_attributes(PointerAttributes* attributes, Address address);
void get_pointer_attribute(void* value, PointerAttribute attribute, Address address);
void get_several_pointer_attributes(unsigned count, const PointerAttribute* attributes, void** values,
                                    Address address);
void advise(Address address, size_t size, int advice, Location location);
void advise_for_device(Address address, size_t size, int advice, int device);
void prefetch(Address address, size_t size, Location location, unsigned flags, Handle stream);
void prefetch_to_device(Address address, size_t size, int device, Handle stream);
void attach_memory(Handle stream, Address address, size_t size, unsigned flags);

}  // namespace kernspect::dropin::api
