// The registers of one block, as rows with a column for each lane. ir/program.hpp shows them.
#pragma once

#include "exec/ir/program.hpp"
#include "exec/memory/address_space.hpp"

namespace kernspect::exec {

class Registers {
 public:
  Registers(uint32_t rows, uint32_t warps)
      : row_bytes_(row_bytes(warps)), memory_(allocate_zeroed(rows * row_bytes_)) {}

  // One spare cache line in each row keeps the rows from sharing cache sets.
  static size_t row_bytes(uint32_t warps) {
    return size_t{warps} * kWarpSize * sizeof(uint32_t) + kCacheLineBytes;
  }

  uint8_t* bytes() const { return memory_.get(); }

  // Requires: T is uint64_t for a Long, and uint32_t otherwise.
  template <class T>
  T* row(Slot slot) const {
    return reinterpret_cast<T*>(memory_.get() + slot.row * row_bytes_);
  }

  uint32_t predicate(Slot slot, uint32_t warp) const {
    return row<uint32_t>(slot)[warp] ^ (slot.is_negated ? kWholeWarp : 0);
  }

  void set_predicate(Slot slot, uint32_t warp, uint32_t lanes, uint32_t bits) const {
    uint32_t& word = row<uint32_t>(slot)[warp];
    word = (word & ~lanes) | (bits & lanes);
  }

  uint64_t read(Slot slot, uint32_t lane) const {
    if (slot.width == Width::Word) return row<uint32_t>(slot)[lane];
    if (slot.width == Width::Long) return row<uint64_t>(slot)[lane];
    return predicate(slot, lane / kWarpSize) >> lane % kWarpSize & 1;
  }

  void write(Slot slot, uint32_t lane, uint64_t value) const {
    if (slot.width == Width::Word) {
      row<uint32_t>(slot)[lane] = static_cast<uint32_t>(value);
    } else if (slot.width == Width::Long) {
      row<uint64_t>(slot)[lane] = value;
    } else {
      set_predicate(slot, lane / kWarpSize, 1U << lane % kWarpSize, (value & 1) != 0 ? kWholeWarp : 0);
    }
  }

  void fill(Slot slot, uint32_t warps, uint64_t value) const {
    const size_t lanes = size_t{warps} * kWarpSize;
    // A warp at a time, which the compiler unrolls.
    for (size_t first = 0; first < lanes && slot.width == Width::Word; first += kWarpSize)
      std::fill_n(row<uint32_t>(slot) + first, kWarpSize, static_cast<uint32_t>(value));
    if (slot.width == Width::Long) std::fill_n(row<uint64_t>(slot), lanes, value);
    if (slot.width == Width::Predicate) std::fill_n(row<uint32_t>(slot), warps, value != 0 ? kWholeWarp : 0);
  }

 private:
  size_t row_bytes_;
  HostMemory memory_;
};

}  // namespace kernspect::exec
