// Says how undefined bits pass from the sources of an instruction to its results. With `?` for an undefined
// bit:
//
//   and  0?1?, 0011  gives 001?     a defined zero settles its bit
//   add  0?00, 0011  gives ??11     a carry goes only upwards
//   mul  ????, 0000  gives 0000     code uses this to drop a value
//
// Where a rule cannot be exact, it leans towards "defined", since a missed bug is better than a false
// finding.
#pragma once

#include "exec/check/init/undefined_registers.hpp"
#include "exec/state/observer.hpp"

namespace kernspect::exec {

// Follows an operation that reaches neither memory nor other lanes, for some lanes of one warp. It must not
// have run yet.
void propagate_in_lanes(const Block& block, UndefinedRegisters& undefined, const Op& op, uint32_t warp,
                        uint32_t lanes);

// Follows a shuffle, a vote or the like. With `marks_absent`, what is read from a lane that takes no part is
// undefined.
void propagate_in_exchange(const Block& block, UndefinedRegisters& undefined, uint32_t warp,
                           std::span<const Party> parties, bool marks_absent);

// Follows an `mma` or a `movmatrix`.
void propagate_in_matrices(UndefinedRegisters& undefined, const Op& op, uint32_t warp);

}  // namespace kernspect::exec
