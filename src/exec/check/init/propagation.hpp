// How undefined bits pass from the sources of an instruction to its results.
//
// Where a rule cannot be exact, it leans towards "defined", since a missed bug is better than a false
// finding.
#pragma once

#include "exec/check/init/undefined_registers.hpp"
#include "exec/state/observer.hpp"

namespace kernspect::exec {

// For some lanes of one warp, of an operation that neither reaches memory nor other lanes. It has not run
// yet.
void propagate_in_lanes(const Block& block, UndefinedRegisters& undefined, const Op& op, uint32_t warp,
                        uint32_t lanes);

// For a shuffle, a vote or the like. With `marks_absent`, what is read from a lane that takes no part is
// undefined.
void propagate_in_exchange(const Block& block, UndefinedRegisters& undefined, uint32_t warp,
                           std::span<const Party> parties, bool marks_absent);

// For `mma` and `movmatrix`.
void propagate_in_matrices(UndefinedRegisters& undefined, const Op& op, uint32_t warp);

}  // namespace kernspect::exec
