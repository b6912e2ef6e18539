// Finds the loops that wait for another thread, such as `while (!*flag) {}` on a volatile flag, or one that
// spins on a lock. Such a loop must let the others run, or it would never end.
//
// A loop waits if a poll decides whether it goes on. A poll is a volatile or an atomic read. One that the
// loop's counter moves through an array is none, and nor is a compare-and-swap whose success ends the loop,
// and which is retried with the value that it got.
//
// The scheduler must also know whether a pass of the loop achieved anything. So the loop hashes every value
// that its exits depend on, and says whether the hash is the same as in the pass before.
#pragma once

#include "hip/lower/accesses.hpp"

namespace kernspect::hip {

// Ends each such loop in a poll. Requires: every loop has a preheader and one latch.
void add_polls(Function& function, const CallEffects& effects);

}  // namespace kernspect::hip
