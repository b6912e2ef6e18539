// Keeps a compiled loop from running for ever.
//
// Each jump back spends some of a budget. When that is gone, or the loop has polled the same places a few
// times running, its lanes leave the region. The scheduler can then run the lanes that they wait for, and see
// a cancellation.
#pragma once

#include "exec/compile/code.hpp"
#include "exec/compile/region.hpp"

namespace kernspect::jit {

// Returns a loop for each jump back that lanes can take again and again without leaving the region.
std::vector<Span> find_loops(const Plan& plan, const Region& region);

// What it costs to go round a loop once, and whether that polls memory.
struct Trip {
  uint32_t cost = 0;
  bool polls = false;
};

Trip measure_trip(const Plan& plan, const Region& region, Span loop);

// Pays for a trip, and gives an i1 that says whether its lanes must now leave. `spent` is an i32 variable for
// the budget, and `polled` an i64 one that sums up the places that have been polled.
std::string must_yield(Code& code, Trip trip, const std::string& spent, const std::string& polled);

}  // namespace kernspect::jit
