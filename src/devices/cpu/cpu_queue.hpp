#pragma once

#include "exec/check/streams/history.hpp"
#include "runtime/stream.hpp"

namespace kernspect::cpu {

// Does a copy, as part of a stream's work if that is not null.
using Copier = std::function<void(const Copy&, const exec::WorkPtr&)>;

// Returns a new queue. When it is destroyed, it leaves the faults that nobody has waited for to `heir`.
// `history` is null unless races between streams are checked.
std::unique_ptr<Queue> make_queue(UnreportedFaults& heir, exec::History* history, Copier copier);

}  // namespace kernspect::cpu
