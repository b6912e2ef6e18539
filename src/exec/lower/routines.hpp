// Reads the bodies of a kernel and of all that it may call, and optimises them.
#pragma once

#include "exec/ir/program.hpp"
#include "exec/lower/call_graph.hpp"

namespace kernspect::exec {

// `order` has callees first, and the kernel last. A function whose calls have all been inlined is left out.
// With `keeps_locals`, only arguments move from the stack into registers. Throws if a body is invalid.
std::map<uint32_t, Routine> read_routines(const ptx::Module& module,
                                          const std::vector<OrderedFunction>& order, bool optimize,
                                          bool keeps_locals);

}  // namespace kernspect::exec
