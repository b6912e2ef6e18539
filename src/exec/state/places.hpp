// Where an operation is, in the PTX and in the source.
#pragma once

#include "exec/state/launch.hpp"

namespace kernspect::exec {

// The result names no thread.
ThreadPlace place_in_code(const Launch& launch, const Op& op);

// `block` is its number in the grid.
ThreadPlace place_in_grid(const Launch& launch, const Op& op, uint64_t block, uint32_t lane);

}  // namespace kernspect::exec
