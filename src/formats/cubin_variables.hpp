#pragma once

#include "base/byte_reader.hpp"
#include "model/variable.hpp"

namespace kernspect {

// Returns the __device__ and __constant__ variables that a cubin defines.
std::vector<ModuleVariable> read_cubin_variables(const ByteReader& in);

}  // namespace kernspect
