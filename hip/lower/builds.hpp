// The two builds of a module's kernels. Each takes a module that prepare() has been through, and `library`,
// which is hip/device/inlined.cpp.
#pragma once

#include "hip/lower/ir.hpp"

namespace kernspect::hip {

// This build runs anywhere, on one lane of each worker. It has all the module's variables.
void build_for_one_lane(Module& module, const Module& library, const StockPasses& passes);

struct LanesOutcome {
  std::string kernel;
  std::string refusal;  // It is empty if the kernel has a lanes build.
};

// This build runs on all lanes of Vortex, and holds only the kernels for which that is safe.
std::vector<LanesOutcome> build_for_lanes(Module& module, const Module& library, const StockPasses& passes);

}  // namespace kernspect::hip
