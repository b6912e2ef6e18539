// Runs a kernel, and then all that it has launched.
//
// A kernel cannot wait for its children, and CUDA does not promise that they start before it ends. So they
// wait in a list until it has, and then run one at a time in the order in which they were asked for, each
// with its own descendants. That satisfies every stream and event that the kernel may have used. Tail
// launches come last.
#pragma once

#include "dropin/core/gpu.hpp"

namespace kernspect::dropin {

// Throws the first fault.
void run_kernel_family(SimulatedGpu& gpu, Context& context, const LaunchCommand& launch);

}  // namespace kernspect::dropin
