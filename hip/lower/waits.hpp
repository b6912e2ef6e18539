// Finds the loops that wait for another thread, such as `while (!*flag) {}` on a volatile flag, or one that
// spins on a lock. Such a loop must let the others run, or it would never end.
//
// A loop waits if a poll decides whether it goes on. A poll is a volatile or an atomic read. One that the
// loop's counter moves through an array is none, and nor is a compare-and-swap that is retried with the value
// it got.
//
// The scheduler must also know whether a pass of the loop achieved anything. So the loop hashes every value
// that its exits depend on, and says whether the hash is the same as in the pass before.
#pragma once

#include <llvm/Analysis/LoopInfo.h>

#include "hip/lower/accesses.hpp"

namespace kernspect::hip {

class WaitFinder {
 public:
  WaitFinder(Function& function, const CallEffects& effects);

  // If the loop waits, ends it in a poll and returns true. Requires: it has a preheader and one latch.
  bool add_poll(const Loop& loop) const;

 private:
  std::vector<Instruction*> find_deciders(const Loop& loop) const;
  bool is_poll(const Instruction& instruction, const Loop& loop, bool has_fence) const;

  const CallEffects& effects_;

  // For each block, the branches that decide whether it runs.
  std::map<const BasicBlock*, std::vector<Instruction*>> controls_;
};

}  // namespace kernspect::hip
