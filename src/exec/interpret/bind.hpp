#pragma once

#include "exec/state/action.hpp"

namespace kernspect::exec {

// Throws Unsupported if the interpreter cannot run `op`.
void require_supported(const Program& program, const Op& op);

// Requires: it can run every operation of the program.
Actions bind_program(const Program& program);

}  // namespace kernspect::exec
