// Modules, libraries and the linker.
// The tables in dropin/abi say which of CUDA's functions each of these is.
#pragma once

#include "dropin/abi/types.hpp"

namespace kernspect::dropin::api {

void load_module_with_options(Handle* module, const void* image, unsigned count, const JitOption* options,
                              void** values);
void load_module(Handle* module, const void* image);
void load_module_file(Handle* module, const char* path);
void load_library(Handle* library, const void* image, const JitOption* options, void** values, unsigned count,
                  const int*, void**, unsigned);
void load_library_file(Handle* library, const char* path, const JitOption* options, void** values,
                       unsigned count, const int*, void**, unsigned);
void unload(Handle library);
void get_loading_mode(int* mode);
void get_function(Handle* result, Handle library, const char* name);
void count_functions(unsigned* count, Handle library);
void list_functions(Handle* functions, unsigned room, Handle handle);
void get_global(Address* address, size_t* size, Handle library, const char* name);
void get_module_of_library(Handle* module, Handle library);
void get_library_of_function(Handle* library, Handle function);
void create_linker(unsigned count, const JitOption* options, void** values, Handle* linker);
void link_data(Handle linker, int, const void* data, size_t size, const char* name, unsigned,
               const JitOption*, void**);
void link_file(Handle linker, int, const char* path, unsigned, const JitOption*, void**);
void complete_link(Handle handle, void** image, size_t* size);
void destroy_linker(Handle linker);

}  // namespace kernspect::dropin::api
