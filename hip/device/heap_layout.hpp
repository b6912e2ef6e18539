// The device's heap, as the host makes it and heap.cpp uses it. The layout is the same at both widths.
#pragma once

#include <stdint.h>

namespace kernspect::hip {

// The heap is handed out in cells of this many bytes.
inline constexpr uint32_t kHeapCell = 16;

// Requests for up to this many cells each remember where their search starts.
inline constexpr uint32_t kHeapClasses = 16;

// Two bitmaps follow this header, each with a bit for every cell, and then the cells. All but the header's
// first three members starts as zeros.
struct HeapHeader {
  uint32_t cell_count = 0;
  uint32_t bitmap_words = 0;  // of 32 bits, in each bitmap
  uint32_t cells_offset = 0;  // from the start of this header

  // No run of n free cells starts before the cell `first_fit[n - 1]`.
  uint32_t first_fit[kHeapClasses] = {};
};

}  // namespace kernspect::hip
