// Launches, and what a program may ask or set of a kernel.
// The tables in dropin/abi say which of CUDA's functions each of these is.
#pragma once

#include "dropin/abi/types.hpp"

namespace kernspect::dropin::api {

void launch(const void* function, Size3 grid, Size3 block, void** arguments, size_t shared, Handle stream);
void launch_cooperatively(const void* function, Size3 grid, Size3 block, void** arguments, size_t shared,
                          Handle stream);
void launch_with_config(const LaunchConfig<size_t>* config, const void* function, void** arguments);
void driver_launch(Handle function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x, unsigned y,
                   unsigned z, unsigned shared, Handle stream, void** arguments, void** extra);
void driver_launch_cooperatively(Handle function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                 unsigned x, unsigned y, unsigned z, unsigned shared, Handle stream,
                                 void** arguments);
void driver_launch_with_config(const LaunchConfig<unsigned>* config, Handle function, void** arguments,
                               void** extra);
void get_function_handle(Handle* handle, const void* function);
void get_function_attributes(FunctionAttributes* attributes, const void* function);
void get_function_attribute(int* value, FunctionAttribute attribute, Handle function);
void get_kernel_attribute(int* value, FunctionAttribute attribute, Handle kernel, int device);
void set_function_attribute(const void* pointer, FunctionAttribute attribute, int value);
void set_attribute_for_device(Handle kernel, FunctionAttribute attribute, int value, int device);
void set_kernel_attribute(FunctionAttribute attribute, int value, Handle kernel, int device);
void set_function_preference(const void* function, int preference);
void set_block_shape(const void* function, int x, int y, int z);
void set_kernel_preference(Handle kernel, int preference, int device);
void get_function_name(const char** name, const void* function);
void get_parameter_info(const void* function, size_t index, size_t* offset, size_t* size);
void load_function(Handle function);
void get_whether_loaded(int* state, Handle function);
void get_occupancy(int* blocks, const void* function, int threads, size_t shared);
void get_occupancy_with_flags(int* blocks, const void* function, int threads, size_t shared, unsigned flags);
void get_best_block(int* grid, int* block, Handle handle, SharedSizeFunction shared_for, size_t shared,
                    int limit);
void get_best_block_with_flags(int* grid, int* block, Handle function, SharedSizeFunction shared_for,
                               size_t shared, int limit, unsigned flags);
void get_cluster_occupancy(int* clusters, const void* function, const LaunchConfig<size_t>* config);
void driver_get_cluster_occupancy(int* clusters, Handle function, const LaunchConfig<unsigned>* config);
void get_largest_cluster(int* blocks, const void* function, const LaunchConfig<size_t>* config);
void driver_get_largest_cluster(int* blocks, Handle function, const LaunchConfig<unsigned>* config);
void get_available_shared(size_t* shared, const void* pointer, int blocks, int threads);

}  // namespace kernspect::dropin::api
