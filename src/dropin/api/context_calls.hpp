// Contexts, and the runtime's calls on a device that are really on its current context.
// The tables in dropin/abi say which of CUDA's functions each of these is.
#pragma once

#include "dropin/abi/types.hpp"

namespace kernspect::dropin::api {

void create_and_push_context(Handle* context, unsigned flags, int device);
void create_context_with_affinity(Handle* context, const void*, int affinities, unsigned flags, int device);
void create_context_with_parameters(Handle* context, const ContextParameters* parameters, unsigned flags,
                                    int device);
void destroy_context(Handle handle);
void push_context(Handle handle);
void pop_context(Handle* handle);
void set_current_context(Handle handle);
void get_current_context(Handle* handle);
void get_device_of_context(int* device, Handle context);
void get_device_of_current_context(int* device);
void get_context_id(Handle context, uint64_t* id);
void get_context_api_version(Handle context, unsigned* version);
void get_context_flags(unsigned* flags);
void get_device_flags(unsigned* flags);
void set_context_flags(unsigned flags);
void synchronize_context(Handle handle);
void synchronize_device();
void retain_primary_context(Handle* context, int device);
void release_primary_context(int device);
void reset_primary_context(int device);
void reset_device();
void get_primary_context_state(int device, unsigned* flags, int* is_active);
void set_primary_context_flags(int device, unsigned flags);
void set_device(int device);
void initialize_device(int device, unsigned device_flags, unsigned flags);
void get_limit(size_t* value, ContextLimit limit);
void set_limit(ContextLimit limit, size_t value);
void get_cache_config(int* config);
void set_cache_config(int config);
void get_bank_config(int* config);
void set_bank_config(int config);
void accept_hint();

}  // namespace kernspect::dropin::api
