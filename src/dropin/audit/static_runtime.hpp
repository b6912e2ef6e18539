// Redirects the calls of a program or a library that links CUDA's runtime statically, as nvcc does by
// default.
//
// NVIDIA's runtime cannot work on our driver, since it asks for private tables. Nor does the file export the
// runtime's functions, so the loader cannot replace them. But its symbol table says where they are. So after
// the file has been mapped, and before any of its code runs, a jump is written over the start of each, in
// this process's memory only:
//
//   movabs $slot, %r11
//   jmp    *(%r11)
//
// The slot first leads to code that loads the core and asks it for the function, and from then on to that.
#pragma once

#include <link.h>

namespace kernspect::dropin::audit {

// Does nothing to a file that has no such runtime, or no symbols for it. NVIDIA's runtime then reaches our
// driver, which tells the user what to do.
void redirect_static_runtime(const link_map& file);

}  // namespace kernspect::dropin::audit
