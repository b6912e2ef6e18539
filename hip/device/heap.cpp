// malloc and free for kernels. The host allocates the heap once and passes it to every launch, so its blocks
// outlive a launch, and any image can free them.
//
// The bookkeeping lies apart from the blocks, as two bitmaps. One marks each cell that is in use, and the
// other marks the first cell of each block. Blocks of 3, 1 and 2 cells, with a gap before the last, are:
//
//   used    1 1 1 1 0 0 1 1
//   first   1 0 0 1 0 0 1 0
//
// So a block needs no header, free neighbours need no merging, and a kernel that writes past its block cannot
// damage the heap. `free` also knows for certain whether it was given the start of a live block.
#include <stddef.h>

#include "hip/device/heap_layout.hpp"
#include "hip/device/worker.hpp"

namespace kernspect::hip {
namespace {

class Bitmap {
 public:
  explicit Bitmap(uint32_t* words) : words_(words) {}

  bool has(uint32_t cell) const { return (words_[cell / 32] >> cell % 32 & 1) != 0; }

  // Returns the first cell from `cell` on whose bit is `value`, or `end` if there is none before that.
  uint32_t find(bool value, uint32_t cell, uint32_t end) const {
    while (cell < end) {
      uint32_t rest = (value ? words_[cell / 32] : ~words_[cell / 32]) >> cell % 32;
      if (rest == 0) {
        cell += 32 - cell % 32;
        continue;
      }
      for (; (rest & 1) == 0; rest >>= 1) ++cell;
      break;
    }
    return cell < end ? cell : end;
  }

  void assign(bool value, uint32_t cell, uint32_t end) {
    while (cell < end) {
      const uint32_t room = 32 - cell % 32;
      const uint32_t count = end - cell < room ? end - cell : room;
      const uint32_t mask = UINT32_MAX >> (32 - count) << cell % 32;
      uint32_t& word = words_[cell / 32];
      word = value ? word | mask : word & ~mask;
      cell += count;
    }
  }

 private:
  uint32_t* words_;
};

class Heap {
 public:
  explicit Heap(uintptr_t address)
      : header_(*reinterpret_cast<HeapHeader*>(address)),
        used_(reinterpret_cast<uint32_t*>(&header_ + 1)),
        first_(reinterpret_cast<uint32_t*>(&header_ + 1) + header_.bitmap_words),
        cells_(address + header_.cells_offset),
        end_(header_.cell_count) {}

  void* allocate(size_t size, size_t alignment) {
    if (size > size_t{end_} * kHeapCell) return nullptr;
    const uint32_t count = size == 0 ? 1 : static_cast<uint32_t>((size - 1) / kHeapCell + 1);
    const uint32_t size_class = count < kHeapClasses ? count : kHeapClasses;
    uint32_t& hint = header_.first_fit[size_class - 1];
    hint = find_room(hint, size_class, 1);
    const uint32_t cell = find_room(hint, count, alignment);
    if (cell == end_) return nullptr;
    used_.assign(true, cell, cell + count);
    first_.assign(true, cell, cell + 1);
    return reinterpret_cast<void*>(address_of(cell));
  }

  // Returns false, and changes nothing, unless `pointer` is the start of a block that is in use.
  bool release(void* pointer) {
    const uintptr_t offset = reinterpret_cast<uintptr_t>(pointer) - cells_;
    if (offset % kHeapCell != 0 || offset / kHeapCell >= end_) return false;
    const auto cell = static_cast<uint32_t>(offset / kHeapCell);
    if (!first_.has(cell)) return false;
    first_.assign(false, cell, cell + 1);
    used_.assign(false, cell, end_of_block(cell));
    // The run of n cells that this completes may start up to n - 1 cells earlier.
    for (uint32_t before = 0; before < kHeapClasses; ++before) {
      const uint32_t earliest = cell > before ? cell - before : 0;
      if (earliest < header_.first_fit[before]) header_.first_fit[before] = earliest;
    }
    return true;
  }

 private:
  uintptr_t address_of(uint32_t cell) const { return cells_ + uintptr_t{cell} * kHeapCell; }

  // Returns the first of `count` free cells from `cell` on, or `end_` if there are none.
  uint32_t find_room(uint32_t cell, uint32_t count, size_t alignment) const {
    for (;;) {
      cell = used_.find(false, cell, end_);
      const uintptr_t skipped = (-address_of(cell) & (alignment - 1)) / kHeapCell;
      if (skipped + count > end_ - cell) return end_;
      const auto start = static_cast<uint32_t>(cell + skipped);
      cell = used_.find(true, start, start + count);
      if (cell == start + count) return start;
    }
  }

  // A block ends at a free cell or at another block. Both are sought a word at a time, since either may be
  // far away.
  uint32_t end_of_block(uint32_t cell) const {
    for (;;) {
      const uint32_t limit = end_ - cell > 32 ? cell + 32 : end_;
      cell = first_.find(true, cell, used_.find(false, cell, limit));
      if (cell < limit || cell == end_) return cell;
    }
  }

  HeapHeader& header_;
  Bitmap used_;
  Bitmap first_;
  uintptr_t cells_;
  uint32_t end_;
};

bool release(void* pointer) {
  const Exclusive lock;
  return Heap(current_launch().heap).release(pointer);
}

}  // namespace

extern "C" void* __kernspect_allocate(size_t size, size_t alignment) {
  const Exclusive lock;
  return Heap(current_launch().heap).allocate(size, alignment);
}

extern "C" void __kernspect_release(void* pointer) {
  if (pointer != nullptr && !release(pointer)) fail(Status::BadFree);
}

}  // namespace kernspect::hip
