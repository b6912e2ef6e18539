// A swizzle permutes the pieces of 16 bytes within each line of 128 bytes of shared memory, by the number of
// that line, so that a column of a matrix is spread over all banks. With a width of 128, piece p of line l
// moves to place p ^ (l % 8):
//
//   line 0:   0 1 2 3 4 5 6 7
//   line 1:   1 0 3 2 5 4 7 6
//   line 2:   2 3 0 1 6 7 4 5
//
// Lines are counted from the start of shared memory, and not from that of the matrix.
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
