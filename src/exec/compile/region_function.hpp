// Writes what surrounds a region's code: the loop over the block's vectors, and what it reports to its
// caller.
//
// The region's code starts at the label `start`. It goes to `next` when it has done with a vector, and to
// `fault` if the interpreter has reported one.
#pragma once

#include "exec/compile/code.hpp"
#include "exec/compile/frame.hpp"

namespace kernspect::jit {

inline constexpr const char* kRegionFunction = "region";

// Notes that the running lanes leave the region.
void record_departure(Code& code, Way way);

// Adds to Frame::waste, for `ops` operations that the running lanes are about to do.
void count_waste(Code& code, uint32_t ops);

// Returns the text of an LLVM module with one function, of the type RegionCode.
std::string as_function(const Code& code);

}  // namespace kernspect::jit
