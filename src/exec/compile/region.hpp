// A region is the code that one compiled function runs. It has one entry, and holds what can be reached from
// there, with its branches and loops, up to the next barriers:
//
//   0: ld       The region from 0 has 0 and 1.
//   1: st
//   2: bar      The region from 3 has 3, 4 and 5, and then 1 again.
//   3: ld
//   4: @p bra 1
//   5: st
//
// Regions may overlap like this, since only those that are hot get compiled. A region also ends at a call,
// once it has a few hundred operations, and wherever lanes from outside it may be waiting to join its own.
#pragma once

#include "exec/compile/plan.hpp"

namespace kernspect::jit {

struct Region {
  uint32_t entry = 0;
  std::vector<Span> blocks = {};  // the entry's first; the others in the order in which they are reached
  uint32_t end = 0;               // of the highest
  uint32_t ops = 0;
  bool needs_whole_warps = false;  // since their lanes can tell whether they run in step
  uint32_t width = 0;              // lanes in a vector

  bool starts_block(uint32_t op) const;
};

// Returns the region that starts at `entry`. It has no blocks if that is an operation which ends regions.
Region find_region(const Plan& plan, uint32_t entry);

}  // namespace kernspect::jit
