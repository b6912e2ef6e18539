// Says in words which memory an access reaches.
#pragma once

#include "exec/check/access/batch.hpp"

namespace kernspect::exec {

// Returns text such as "the shared array `tile`", or "a local array" where the PTX has no name for it.
std::string name_array(const Array& array);

// Returns text such as "byte 508 of the shared array `tile` (element 127 of 4 bytes)". `allocation` is needed
// only for global memory.
std::string name_location(const Block& block, const AccessSite& site, Area area, const Extent* allocation,
                          uint32_t lane, uint64_t address);

// Returns where the array starts for that lane.
uint64_t start_of(const Block& block, const Array& array, uint32_t lane);

// Returns text such as "read", "volatile write", "atomic update" or "asynchronous write".
std::string name_access(const AccessSite& site);

}  // namespace kernspect::exec
