// What nvcc's own host code calls: to register a file's fatbin and symbols, and for `<<<...>>>`. These are
// not in the runtime's manual, but crt/host_runtime.h and crt/device_functions.h declare them. The tables in
// dropin/abi say which of CUDA's functions each of these is.
#pragma once

#include "dropin/abi/types.hpp"

namespace kernspect::dropin::api {

void** register_fatbin(const FatbinWrapper* wrapper);
void end_registration(void** handle);
void unregister_fatbin(void** handle);
void register_function(void** handle, const void* stub, const char*, const char* name, int, void*, void*,
                       void*, void*, void*);
void register_variable(void** handle, const void* shadow, const char*, const char* name, int, size_t, int,
                       int);
void register_managed_variable(void** handle, void** pointer, const char*, const char* name, int, size_t, int,
                               int);
char initialize_module(void** handle);
void push_configuration(Size3 grid, Size3 block, size_t shared, Handle stream);
void pop_configuration(Size3* grid, Size3* block, size_t* shared, void* stream);
void get_kernel_for_stub(const void** kernel, const void* stub);
void get_symbol_address(Address* address, const void* symbol);
void get_symbol_size(size_t* size, const void* symbol);

}  // namespace kernspect::dropin::api
