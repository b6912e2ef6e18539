// Works out what a kernel may do, and writes that into the image for the host and the device's runtime.
#pragma once

#include "hip/device/protocol.hpp"
#include "hip/lower/ir.hpp"

namespace kernspect::hip {

// The KernelTrait bits of `kernel` and all that it can call. Requires: atomics and shared variables have not
// been replaced yet.
uint32_t find_traits(Function& kernel);

GlobalVariable* write_facts(Module& module, const Twine& symbol, const BuildFacts& facts,
                            ArrayRef<Constant*> code);

}  // namespace kernspect::hip
