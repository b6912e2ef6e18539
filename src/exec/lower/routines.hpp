// Reads the bodies of a kernel and of all that it may call, and optimises them.
#pragma once

#include "exec/ir/program.hpp"
#include "exec/lower/call_graph.hpp"

namespace kernspect::exec {

// Returns the routines by function, without those whose calls have all been inlined. `order` has callees
// first, and the kernel last. With `keeps_locals`, only arguments move from the stack into registers. Throws
// if a body is invalid.
std::map<uint32_t, Routine> read_routines(const ptx::Module& module,
                                          const std::vector<OrderedFunction>& order, bool optimize,
                                          bool keeps_locals);

}  // namespace kernspect::exec
