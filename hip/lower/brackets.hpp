// Makes a function safe to run on all of a warp's lanes at once.
//
// A warp of Vortex has one program counter, so all its active lanes must take a branch the same way. LLVM's
// structuriser first leaves only two kinds of branch, and where lanes may disagree each is bracketed:
//
//   if (c) { ... }            depth = split(c); if (c) { ... } join(depth);
//   do { ... } while (c);     mask = active_lanes(); do { ... pred(c, mask); } while (c);
//
// `split` turns off the lanes of one side, and `join` runs those from the split before it turns all on again.
// `pred` turns off the lanes that have finished, and restores `mask` once all have. To a single lane, none of
// the three does anything, so the back end may spill and move values around them as it likes.
#pragma once

#include "hip/lower/ir.hpp"

namespace kernspect::hip {

// Throws Refusal if the function is too large, or if its branches do not nest. Nothing may optimise it
// afterwards.
void bracket_branches(Function& function, const StockPasses& passes);

}  // namespace kernspect::hip
