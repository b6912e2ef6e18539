// Infers from a kernel's code which parameters are pointers, and what is done through each.
// docs/analysis.md says what the answers promise.
#pragma once

#include "ptx/bodies.hpp"

namespace kernspect::ptx {

// Fills in the facts that `kernel` lacks. Those that it has, such as `.ptr`, guide the analysis.
// Requires: `kernel` describes `function`.
void analyze_kernel(Bodies& bodies, uint32_t function, Kernel& kernel);

}  // namespace kernspect::ptx
