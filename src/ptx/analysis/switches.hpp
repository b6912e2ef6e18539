// Whether a kernel's other arguments can turn off its use of a pointer, as they can here:
//
//   if (params.has_mask) value *= params.mask[i];
//
// Such a pointer may hold anything in a launch that does not use it. We call a comparison that depends only
// on the arguments a switch. Think of the caller as choosing the way at each switch, and of some thread as
// taking each way at any other branch. A pointer is surely accessed if a thread then comes to an access
// through it, whatever the caller chooses. A test of the pointer itself is no switch, since it lets all but
// null through.
#pragma once

#include "model/kernel.hpp"
#include "ptx/analysis/evidence.hpp"
#include "ptx/bodies.hpp"

namespace kernspect::ptx {

// Marks the pointers within structs that are surely accessed. Only accesses in the kernel's own body count.
void find_sure_accesses(const ParsedFunction& function, const Evidence& evidence, Kernel& kernel);

}  // namespace kernspect::ptx
