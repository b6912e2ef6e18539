// Moves variables from a thread's stack into registers.
//
// Local memory is reached one lane at a time, and hides every value that goes through it. A build with -G
// keeps there whatever has its address taken, although once calls are inlined that address is mostly a
// constant:
//
//   mov.u64         %spl, depot;
//   cvta.local.u64  %sp, %spl;
//   add.u64         %p, %sp, 8;
//   st.f32          [%p], %f;        becomes   mov.f32 %slot8, %f;
//
// A variable is promoted only if every use of its address is like these, so that no other access can reach
// it, and if all of its accesses are good ones. So no fault is lost.
#pragma once

#include "ptx/ir.hpp"

namespace kernspect::exec {

// Returns true if it has promoted any variable. Another call may then promote more, whose addresses went
// through these. With `keeps_locals`, it takes only the variables that pass arguments and results.
bool promote_slots(ptx::Body& body, bool keeps_locals);

// Takes away the room of the variables from `first` on that nothing names any longer.
void shrink_unused_variables(ptx::Body& body, size_t first);

}  // namespace kernspect::exec
