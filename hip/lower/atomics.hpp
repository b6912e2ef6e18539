// Makes LLVM's atomic operations really atomic on Vortex.
//
// A block never leaves its hardware warp, so an atomic on shared memory need only be done by one lane at a
// time. Any other takes the launch's one lock. Vortex's own atomic instructions are far quicker, but they
// ignore that lock, so a lanes build uses them only if all of its atomics have one.
#pragma once

#include "hip/lower/ir.hpp"

namespace kernspect::hip {

// Turns the calls that stand for atomicInc and atomicDec into atomic operations.
void recognise_atomics(Module& module);

// Notes which atomics are on shared memory. Requires: shared variables have not been replaced yet.
void mark_shared_atomics(Function& function);

// An atomic load, store or update. A fence is none.
bool is_atomic_access(const Instruction& instruction);
bool is_between_workers(const Instruction& atomic);
bool has_instruction(const Instruction& atomic);

// Replaces it by plain accesses, which one lane must run alone.
void expand_atomic(Instruction& atomic);

}  // namespace kernspect::hip
