// The interpreter looks at an instruction only once. It then binds its operation to a function, which has the
// types and modifiers built in, and runs the operation for all active lanes of a block. binder.hpp says how.
#pragma once

#include "exec/state/action.hpp"

namespace kernspect::exec {

// Throws Unsupported if the interpreter cannot run `op`.
void require_supported(const Program& program, const Op& op);

// Binds every operation. Requires: the interpreter can run them all.
Actions bind_program(const Program& program);

}  // namespace kernspect::exec
