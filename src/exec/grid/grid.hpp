#pragma once

#include "exec/grid/executable.hpp"

namespace kernspect::exec {

// Runs every block of the launch. If several blocks fault, it throws the fault of the lowest.
// Requires: the launch is of the executable's program.
void run_grid(Launch& launch, Executable& executable);

}  // namespace kernspect::exec
