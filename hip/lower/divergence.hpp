// Finds the values that may differ between the lanes that are active together. LLVM has such an analysis, but
// on RISC-V it calls everything uniform.
//
// Divergence starts at the lane's number, which is inline assembly, and at the results of atomics and calls.
// It spreads to whatever uses a divergent value, and through control flow in two ways. Where the sides of a
// divergent branch meet, a phi has a different value for each side. And lanes leave a loop with a divergent
// exit after different numbers of passes, so what the loop computed differs afterwards, even if it was
// uniform inside.
#pragma once

#include <llvm/Analysis/LoopInfo.h>

#include "hip/lower/ir.hpp"

namespace kernspect::hip {

// A conditional branch of structured code. It either closes a loop, or skips some code.
struct Fork {
  BranchInst* branch = nullptr;
  Loop* loop = nullptr;           // The loop that it closes, if it does.
  BasicBlock* meeting = nullptr;  // Otherwise, the successor that the other one leads to.
};

// The result includes the branches whose conditions are divergent.
std::set<const Value*> find_divergent_values(Function& function, ArrayRef<Fork> forks);

}  // namespace kernspect::hip
