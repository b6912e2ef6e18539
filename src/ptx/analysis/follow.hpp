#pragma once

#include "ptx/analysis/evidence.hpp"
#include "ptx/bodies.hpp"

namespace kernspect::ptx {

// Interprets `function` over abstract values, with each callee interpreted anew at each call.
// Nothing if the kernel is too large for that.
// Requires: the body is valid, and `kernel` describes it. With `wants_operands`, its pointer_size is 4.
std::optional<Evidence> follow_values(Bodies& bodies, uint32_t function, const Kernel& kernel,
                                      bool wants_operands = false);

}  // namespace kernspect::ptx
