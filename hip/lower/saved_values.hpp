// A thread of a lanes build gives up its lane's registers and stack whenever it stops. These functions keep
// what it still needs in memory of its own.
#pragma once

#include "hip/lower/ir.hpp"

namespace kernspect::hip {

struct Stop {
  CallBase* meeting;       // It is the last thing in its block, which then jumps to the next member.
  BasicBlock* resumption;  // It holds nothing but a jump.
};

// Moves the variables that are still in memory to the thread's private memory, and returns their size.
uint32_t move_arrays_off_stack(Function& body, bool threads_meet);

// Makes sure that no value is defined before a stop and used after it. The result is how many bytes each
// thread saves.
uint32_t save_live_values(Function& body, ArrayRef<Stop> stops);

// Drops the stores that would save a value where it has just been restored from.
void drop_unchanged_saves(Function& segment);

}  // namespace kernspect::hip
