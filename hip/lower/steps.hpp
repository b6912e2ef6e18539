// Puts steps into a function, so that its lanes behave as if they moved together.
//
// On AMD's GPUs all lanes of a warp finish one access before any starts the next, and they meet again after a
// branch. Here a lane runs on until it reaches a step, as hip/device/lockstep.cpp explains. Nobody can tell
// the difference if there is a step between any two accesses by which lanes could see each other:
//
//   a = tile[t];
//   b = tile[t + 1];
//   step();            The next lane's store would otherwise come before this lane's second load.
//   tile[t] = a + b;
//   out[t] = a;        This needs no step, since no other lane touches out[t].
//
// The steps are placed before the optimiser runs, and each carries its order as an argument. So they mean the
// same however the code is then copied or rearranged.
#pragma once

#include "hip/lower/accesses.hpp"

namespace kernspect::hip {

class StepPlacer {
 public:
  StepPlacer(Module& module, const StockPasses& passes) : effects_(module), passes_(passes) {}

  // A kernel's pointers are taken to be apart, and those of any other function to lead anywhere.
  void place(Function& function, bool is_kernel);

  // Adds the steps that only some launches take, as when a kernel works in place, and returns the KernelTrait
  // bits that say which. Requires: place() has been through the kernel.
  uint32_t place_further(Function& kernel);

 private:
  void number(Function& function);

  CallEffects effects_;
  const StockPasses& passes_;
  uint32_t last_order_ = 0;  // Orders are unique in the module, so lanes in different functions never merge.
};

// The blocks in the order in which a warp would run them: the source's, with each loop finished before
// whatever follows it. Requires: every cycle is a loop with one header.
std::vector<BasicBlock*> blocks_in_warp_order(Function& function);

}  // namespace kernspect::hip
