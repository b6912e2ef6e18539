// Asks the system about memory of the host, so that a caller's bad pointer or size is an error and no crash.
#pragma once

#include <cstdint>

namespace kernspect::hip {

// Whether the host has mapped every page of the range.
bool is_readable(const void* start, uint64_t size);

}  // namespace kernspect::hip
