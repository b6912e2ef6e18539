#pragma once

#include "devices/cpu/program.hpp"
#include "devices/cpu/variables.hpp"

namespace kernspect::cpu {

// An instruction that we cannot run becomes an operation that faults if it is ever reached.
// Throws if a body is invalid. `kernel` describes `function`, and gives the parameters' offsets.
std::unique_ptr<Program> compile(const ptx::Module& module, uint32_t function, const Kernel& kernel,
                                 Variables& variables, bool optimize);

}  // namespace kernspect::cpu
