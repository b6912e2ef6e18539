// Finds which shared or local array each access is meant for, so that an overrun into the next can be seen.
//
//   mov.u32        %a, weights;       %a points into `weights`
//   shl.b32        %o, %i, 2;         %o is a number
//   add.s32        %p, %a, %o;        %p still points into `weights`
//   st.shared.f32  [%p], %v;          so this store must stay within it
//
// Compilers put all local arrays of a function into one variable, the depot. But they take the address of
// each in a form that they use for nothing else, `add.u64 %a, %SP, 32`, and so each such number starts an
// array.
//
// Wherever a value may have come from two arrays, or from a pointer that was loaded, the access gets none.
#pragma once

#include "exec/lower/decoder.hpp"

namespace kernspect::exec {

// Adds the function's local arrays to the program. Returns a list of arrays for each instruction, whose first
// address must lie in one of them.
// Requires: the program has its shared arrays.
std::vector<std::vector<uint32_t>> find_arrays(const FunctionContext& context);

void add_shared_arrays(Program& program, const ptx::SharedLayout& layout);

}  // namespace kernspect::exec
