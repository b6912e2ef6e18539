#pragma once

#include "runtime/stream.hpp"

namespace kernspect::cpu {

// A stream of the CPU device, which a thread of its own works through. `heir` takes the faults that nobody
// has waited for when the queue goes.
std::unique_ptr<Queue> make_queue(UnreportedFaults& heir);

}  // namespace kernspect::cpu
