#pragma once

#include "exec/ir/program.hpp"
#include "exec/memory/variables.hpp"

namespace kernspect::exec {

// An instruction that we cannot run becomes an operation that faults if it is ever reached.
// Throws if a body is invalid. `kernel` describes `function`, and gives the parameters' offsets.
std::unique_ptr<Program> build_program(const ptx::Module& module, uint32_t function, const Kernel& kernel,
                                       Variables& variables, bool optimize);

}  // namespace kernspect::exec
