// Works round a fault of Vortex's simulator on RV64, which runs `srai` by 32 or more as a logical shift.
//
// That is how RV64 extends the sign of a char or a short, and the C library is full of it, so the compiler
// cannot avoid it. The loader replaces each such instruction with a jump to a detour, which shifts in shorter
// steps:
//
//   srai a0, a1, 56     becomes     j detour        detour: srai a0, a1, 21
//                                                           srai a0, a0, 17
//                                                           srai a0, a0, 18
//                                                           j back
//
// The detours go in front of the image, where they are within a jump of its code however large its data is.
#pragma once

#include <cstdint>
#include <string>

#include "base/byte_reader.hpp"

namespace kernspect::hip {

// The bytes that the detours of this code take. It is a whole number of pages, since an image moves by pages.
uint64_t size_of_detours(Bytes code);

// Returns the image behind its detours, which start with a jump to its entry. The first `code_size` bytes of
// `image` are instructions.
std::string with_detours(const std::string& image, uint64_t code_size);

}  // namespace kernspect::hip
