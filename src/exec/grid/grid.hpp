#pragma once

#include "exec/state/launch.hpp"

namespace kernspect::exec {

// Runs every block. Throws the fault of the lowest block that had one.
void run_grid(Launch& launch);

}  // namespace kernspect::exec
