// The one device, and what it says of itself.
// The tables in dropin/abi say which of CUDA's functions each of these is.
#pragma once

#include "dropin/abi/types.hpp"

namespace kernspect::dropin::api {

void initialize(unsigned flags);
void get_driver_version(int* version);
void get_runtime_version(int* version);
void get_device_count(int* count);
void get_device_by_ordinal(int* device, int ordinal);
void get_device(int* device);
void choose_device(int* device, const void* properties);
void set_valid_devices(const int* devices, int count);
void get_device_attribute(int* value, int attribute, int device);
void get_device_properties(void* properties, int device);
void get_device_name(char* name, int room, int device);
void get_device_uuid(std::array<char, 16>* uuid, int device);
void get_total_memory(size_t* bytes, int device);
void get_compute_capability(int* major, int* minor, int device);
void get_bus_id(char* text, int room, int device);
void get_device_by_bus_id(int* device, const char* text);
void can_access_peer(int* can, int device, int peer);
void enable_peer_access(int, unsigned);
void disable_peer_access(int peer);
void get_peer_attribute(int*, int, int, int);

}  // namespace kernspect::dropin::api
