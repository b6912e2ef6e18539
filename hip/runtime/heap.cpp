#include "hip/runtime/heap.hpp"

#include "hip/device/heap_layout.hpp"
#include "model/layout.hpp"

namespace kernspect::hip {

uint64_t make_heap(VortexDevice& device, uint32_t size) {
  constexpr uint64_t kCellsAlignment = 256;
  HeapHeader header;
  header.cell_count = static_cast<uint32_t>(align_up(size, kHeapCell) / kHeapCell);
  header.bitmap_words = (header.cell_count + 31) / 32;
  header.cells_offset = static_cast<uint32_t>(
      align_up(sizeof header + 2 * sizeof(uint32_t) * header.bitmap_words, kCellsAlignment));
  const uint64_t address =
      device.allocate(header.cells_offset + uint64_t{header.cell_count} * kHeapCell, RegionKind::Heap);
  device.fill(address, 0, header.cells_offset);
  device.write(address, {reinterpret_cast<const uint8_t*>(&header), sizeof header});
  return address;
}

}  // namespace kernspect::hip
