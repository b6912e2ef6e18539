// Replaces calls by the code of their callees.
//
// A call moves each lane's arguments on its own, ends a region, and hides where pointers come from. Builds
// with -G make one for every small function. So a callee that is short, and needs nothing of a real frame, is
// copied into its caller, with registers, labels and variables of its own. Its parameters become the caller's
// variables for the arguments, which promote_slots.hpp then turns into registers.
#pragma once

#include <functional>

#include "ptx/ir.hpp"

namespace kernspect::exec {

// Gives the body of a function that may be inlined, or null.
using FindBody = std::function<const ptx::Body*(uint32_t function)>;

// `budget` is the number of instructions that may still be added, and is lowered by those that are. Returns
// whether there were any.
bool inline_calls(ptx::Body& body, const FindBody& find_body, size_t& budget);

}  // namespace kernspect::exec
