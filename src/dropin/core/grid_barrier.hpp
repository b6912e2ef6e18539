// CUDA's C++ headers now synchronise a grid in code of their own. Numba still calls two functions of NVIDIA's
// device library for that, which has only machine code. So we supply those two, in PTX.
#pragma once

#include "dropin/core/code.hpp"

namespace kernspect::dropin {

// Adds a unit with both functions, if some unit names them.
void add_grid_barrier_if_used(Units& units);

}  // namespace kernspect::dropin
