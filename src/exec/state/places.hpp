// Where an operation is, in the PTX and in the source.
#pragma once

#include "exec/state/launch.hpp"

namespace kernspect::exec {

// Returns the lines of `op`. The result names no thread.
ThreadPlace place_in_code(const Launch& launch, const Op& op);

// Returns the lines of `op`, with a thread. `block` is the number of that thread's block in the grid.
ThreadPlace place_in_grid(const Launch& launch, const Op& op, uint64_t block, uint32_t lane);

}  // namespace kernspect::exec
