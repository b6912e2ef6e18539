#pragma once

#include "exec/grid/executable.hpp"

namespace kernspect::exec {

// Runs every block. Throws the fault of the lowest block that had one. Requires: the launch is of
// the executable's program.
void run_grid(Launch& launch, Executable& executable);

}  // namespace kernspect::exec
