// Finds the PTX that the CPU device runs, in the bytes that a program hands to CUDA.
#pragma once

#include "dropin/core/refusal.hpp"
#include "model/gpu.hpp"
#include "ptx/link.hpp"

namespace kernspect::dropin {

using Units = std::vector<ptx::Unit>;

// Returns the bytes of a fatbin, a cubin or PTX, which CUDA takes with no size. They stay the program's.
Blob view_of_image(const void* image);

// Where there is no PTX, these refuse with a message that names the flag which mends it. They give no unit
// for libcudadevrt, whose functions we supply.

// Returns all the code in `content`, which is anything that `kernspect inspect` reads.
Units ptx_in_file(const Blob& content, const std::string& name, const Gpu& gpu);

// Returns the code at `image`, which is as for view_of_image, or is a FatbinWrapper.
Units ptx_in_image(const void* image, const std::string& name, const Gpu& gpu);

// Returns the oldest architecture on which we can run a registered fatbin, or 0 if there is none.
uint32_t architecture_needed_by(const FatbinWrapper& wrapper);

// Remembers the PTX that a compiler made a cubin from, for when that cubin is loaded. It is kept in the
// code cache too, since programs keep their cubins from one run to the next.
void keep_ptx(const Blob& cubin, std::string_view text);

}  // namespace kernspect::dropin
