// Holds each access to the shared or local array that it is meant for, as lower/arrays.hpp has found it.
//
// An access that leaves shared or local memory altogether is a fault, and the interpreter reports that.
#pragma once

#include "exec/check/launch_state.hpp"

namespace kernspect::exec {

void check_array_bounds(LaunchState& state, const Block& block, const Batch& batch);

}  // namespace kernspect::exec
