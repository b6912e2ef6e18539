// A swizzle permutes the pieces of 16 bytes within each line of 128 bytes of shared memory, by the number of
// that line, so that a column of a matrix is spread over all banks. It applies to the whole shared address.
#pragma once

#include <cstdint>

namespace kernspect::exec {

struct Swizzle {
  uint32_t width = 0;       // in bytes, or 0 for none
  uint32_t atom = 16;       // the bytes that stay together
  uint32_t first_line = 0;  // of a pattern that does not start on its natural boundary

  uint32_t operator()(uint32_t address) const {
    return width == 0 ? address : address ^ (((address >> 7) - first_line) * atom & (width - 1));
  }
};

}  // namespace kernspect::exec
