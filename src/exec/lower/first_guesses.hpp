// An atomic update that the GPU lacks is written as a loop, in CUDA's own manual and by LLVM alike:
//
//          ld.global.b32       %old, [%p];                 a first guess
//   again: ...
//          atom.global.cas.b32 %seen, [%p], %old, %new;    fails if the guess was wrong, and is tried again
//
// The first load is a plain one, though other threads are updating that word. A stale value does no harm, so
// it is really a part of the atomic update. It gets the same allowances: it races with no atomic, and for an
// update of a byte or a short it may cover the whole aligned word.
#pragma once

#include "exec/ir/program.hpp"

namespace kernspect::exec {

// Sets Op::is_first_guess of each load that gives a compare-and-swap the value to compare with.
void mark_first_guesses(Program& program);

}  // namespace kernspect::exec
