#pragma once

#include <functional>
#include <vector>

#include "base/byte_reader.hpp"
#include "model/kernel.hpp"

namespace kernspect {

using NeedsParameters = std::function<bool(const std::string& symbol)>;

// Returns the kernels that a cubin defines, in the order of its symbol table. The parameters of all are
// checked and counted. If `needs_parameters` is given, only the kernels that it accepts have theirs listed.
std::vector<Kernel> read_cubin_kernels(const ByteReader& in, const NeedsParameters& needs_parameters = {});

}  // namespace kernspect
