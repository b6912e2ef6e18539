// The names and texts of statuses. Each lasts for as long as the process.
#pragma once

#include "dropin/abi/types.hpp"

namespace kernspect::dropin {

// These two give "unrecognized error code" for a number that is no status.
const char* runtime_name_of(Status status);
const char* text_of(Status status);

// Returns null for a status that the driver does not have.
const char* driver_name_of(Status status);

}  // namespace kernspect::dropin
