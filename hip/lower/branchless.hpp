// RISC-V's back end turns some innocent instructions into branches, after our passes have run: a choice
// between floats, `floorf`, counting zeros, a compare-and-swap. Lanes could disagree at such a branch, and
// nothing would bracket it. So the common ones are rewritten here to need none, and whatever is not known to
// be safe moves into a function of its own, which runs one lane at a time as every call does.
#pragma once

#include "hip/lower/ir.hpp"

namespace kernspect::hip {

// Takes all the segments of one kernel, since they must agree on how atomics are done.
void remove_hidden_branches(ArrayRef<Function*> segments, const StockPasses& passes);

}  // namespace kernspect::hip
