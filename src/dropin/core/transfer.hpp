// Copies and sets: checking one when it is asked for, and carrying it out later.
#pragma once

#include "dropin/core/command.hpp"
#include "dropin/core/memory.hpp"

namespace kernspect::dropin {

// `kind` says which sides the program holds to be the device's. Both refuse, with a finding, unless all the
// bytes lie in one allocation on each side that we can check.
CopyCommand check_copy(const Memory& memory, CopyCommand copy, CopyKind kind);
SetCommand check_set(const Memory& memory, SetCommand set);

// Returns the same copy, but from bytes of its own, since a program may reuse pageable memory as soon as its
// call returns.
CopyCommand staged(const CopyCommand& copy);

// Both refuse if the memory has been freed since the check.
void perform_copy(const Memory& memory, const CopyCommand& copy);
void perform_set(const Memory& memory, const SetCommand& set);

}  // namespace kernspect::dropin
