// Cuts a kernel's body into segments, at its steps and barriers.
//
// A block has more threads than a warp has lanes, so a thread must be able to stop and let others use its
// lane. It cannot stop in the middle of a divergent branch, because the hardware then holds state that
// software cannot save. So it returns instead, with the number of the segment at which it will go on:
//
//   a = in[t];                  segment 0:  a = in[t]; if (t < n) { save a; return 1; } save a; return 2;
//   if (t < n) {
//     step(); tile[t] = a;      segment 1:  restore a; tile[t] = a; return 2;
//   }
//   barrier(); out[t] = a;      segment 2:  restore a; out[t] = a; return kEnded;
//
// Only values that are needed later are saved, and those that are cheaper to work out again are not.
#pragma once

#include "hip/device/protocol.hpp"
#include "hip/lower/ir.hpp"

namespace kernspect::hip {

// Returns a function for each segment, which takes a thread's number and returns its new state. It fills in
// what `facts` says of them, and leaves `body` of no further use. Throws Refusal if they would be too large.
std::vector<Function*> cut_into_segments(Function& body, BuildFacts& facts);

// Replaces each call of __kernspect_thread_number by the function's first argument.
void use_thread_argument(Function& function);

// Returns a function that runs `segment`, which is number `index` of `count`, for each thread of a block.
Function* add_thread_loop(Function& segment, size_t index, size_t count);

}  // namespace kernspect::hip
