// Finds which pointers each access may come from.
//
// Two slices of one array lie side by side, so an address alone does not tell an overrun of the first from a
// good access to the second. The code does:
//
//   ld.param.u64   %a, [first];      %a comes from the word at `first`
//   mul.wide.u32   %o, %i, 4;        %o is an offset that was built from 32 bits
//   add.u64        %p, %a, %o;       %p still comes from `first`
//   st.global.u32  [%p], %v;         so this store must stay within the buffer that was passed there
//
// The roots of an address are such words of the parameters, and the module's variables. Moves, additions and
// masks that align a pointer keep them, and a choice between two pointers has those of both. Anything else,
// such as a pointer that was loaded, has none, and may then reach any allocation.
//
// Whether a word holds a pointer or a number is not known here. That is settled at each launch, by its value.
#pragma once

#include <functional>

#include "exec/ir/program.hpp"
#include "ptx/control_flow.hpp"

namespace kernspect::exec {

// Gives the address of a variable in global or constant memory, or of a kernel's parameter in its window,
// with nothing added. It gives nothing for any other variable.
using AddressOfVariable = std::function<std::optional<uint64_t>(const ptx::Operand&)>;

// Returns an origin for each instruction. One that has several addresses gets that of its last, except that a
// bulk copy gets that of its address in global memory.
std::vector<Origin> find_origins(const ptx::Body& body, const ptx::ControlFlow& flow,
                                 const AddressOfVariable& address_of);

}  // namespace kernspect::exec
