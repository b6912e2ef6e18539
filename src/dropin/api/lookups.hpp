// Calls that ask for other functions.
// The tables in dropin/abi say which of CUDA's functions each of these is.
#pragma once

#include "dropin/abi/types.hpp"

namespace kernspect::dropin::api {

void get_driver_function(const char* name, void** function, int version, uint64_t flags, int* outcome);
void get_driver_function_or_fail(const char* name, void** function, int version, uint64_t flags);
void get_entry_point_by_version(const char* name, void** function, unsigned version, uint64_t flags,
                                int* outcome);
void get_entry_point(const char* name, void** function, uint64_t flags, int* outcome);
void get_export_table(const void** table, const void*);

}  // namespace kernspect::dropin::api
