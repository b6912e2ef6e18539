// An abstract interpreter. It runs a kernel with a Value in each register, which says where the register's
// bits may have come from, and takes both ways at every branch. Where two ways meet, their values are joined,
// and a loop is run again until no value changes. A callee is interpreted anew at each call, so that what one
// caller passes is not mixed up with what another does.
#pragma once

#include "ptx/analysis/evidence.hpp"
#include "ptx/bodies.hpp"

namespace kernspect::ptx {

// Returns what the kernel `function` does with its parameters, or nothing if it is too large to follow.
// Requires: the body is valid, and `kernel` describes it. With `wants_operands`, its pointer_size is 4.
std::optional<Evidence> follow_values(Bodies& bodies, uint32_t function, const Kernel& kernel,
                                      bool wants_operands = false);

}  // namespace kernspect::ptx
