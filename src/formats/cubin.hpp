#pragma once

#include <vector>

#include "base/byte_reader.hpp"
#include "model/kernel.hpp"

namespace kernspect {

// The kernels that a cubin defines, in the order of its symbol table.
std::vector<Kernel> read_cubin_kernels(const ByteReader& in);

}  // namespace kernspect
