// Errors, and their names.
// The tables in dropin/abi say which of CUDA's functions each of these is.
#pragma once

#include "dropin/abi/types.hpp"

namespace kernspect::dropin::api {

Status peek_at_last_error();
Status get_last_error();
const char* get_error_name(Status status);
const char* get_error_text(Status status);
void get_driver_error_name(Status status, const char** name);
void get_driver_error_text(Status status, const char** text);

}  // namespace kernspect::dropin::api
