// Passes over the IR that never change what a kernel computes or where it faults.
#pragma once

#include "ptx/ir.hpp"

namespace kernspect::exec {

// Folds integer constants, propagates copies and removes dead code and idle jumps.
// Requires: the body has no errors.
void optimize(const ptx::Module& module, ptx::Body& body);

}  // namespace kernspect::exec
