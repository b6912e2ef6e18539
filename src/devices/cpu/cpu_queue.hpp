#pragma once

#include "exec/check/streams/history.hpp"
#include "runtime/stream.hpp"

namespace kernspect::cpu {

// A stream of the CPU device, which a thread of its own works through. `heir` takes the faults that nobody
// has waited for when the queue goes. `history` is null unless races are checked.
std::unique_ptr<Queue> make_queue(UnreportedFaults& heir, exec::History* history);

}  // namespace kernspect::cpu
