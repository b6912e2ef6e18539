// Replaces calls by the code of their callees.
//
// A call moves each lane's arguments on its own, ends a region, and hides where pointers come from. Builds
// with -G make one for every small function. So a callee that is short, and needs nothing of a real frame, is
// copied into its caller, with registers, labels and variables of its own. Its parameters become the caller's
// variables for the arguments, which promote_slots.hpp then turns into registers.
#pragma once

#include <map>
#include <optional>

#include "ptx/ir.hpp"

namespace kernspect::exec {

// A function that may be inlined.
struct Callee {
  const ptx::Body* body = nullptr;
  // How many instructions, operands and declarations a copy adds. Declarations count, since they stay when
  // the code that used them is optimised away, and so pile up along a chain of calls.
  size_t cost = 0;
};

// Returns nothing if `body` is too long to inline, or needs a real frame.
std::optional<Callee> as_callee(const ptx::Body& body);

// Inlines the calls in `body` to any of `callees`, which are listed by function. Returns true if there were
// any. Each copy lowers `budget` by its cost, and none is made that would exceed it.
bool inline_calls(ptx::Body& body, const std::map<uint32_t, Callee>& callees, size_t& budget);

}  // namespace kernspect::exec
