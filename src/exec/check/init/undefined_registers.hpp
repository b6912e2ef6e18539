// Which bits of each register are undefined, and why.
//
// Correct code often carries undefined bits along, as when it copies a struct's padding, or computes on a
// value that it then drops. So they are followed bit by bit, and only a use is a finding: a branch, an
// address, or a value that was computed from them and is stored to global memory.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "exec/state/registers.hpp"

namespace kernspect::exec {

// The load or the shuffle that first gave an undefined value. All zeros is memory that was never written.
class Cause {
 public:
  static constexpr uint32_t kMostOps = (1 << 21) - 1;

  Cause() = default;
  Cause(size_t op, uint32_t lane) : bits_(static_cast<uint32_t>(op + 1) << 11 | lane << 1) {}
  explicit Cause(uint32_t bits) : bits_(bits) {}

  bool empty() const { return bits_ == 0; }
  uint32_t op() const { return (bits_ >> 11) - 1; }
  uint32_t lane() const { return bits_ >> 1 & 1023; }
  uint32_t bits() const { return bits_; }

  // Whether arithmetic has been done on the value, so that it cannot be mere padding.
  bool is_computed() const { return (bits_ & 1) != 0; }
  Cause computed() const { return Cause(bits_ | 1); }

 private:
  uint32_t bits_ = 0;
};

// The undefined bits of one value, and where they came from.
struct Taint {
  uint64_t bits = 0;  // that are undefined
  Cause cause = {};

  // Adds the undefined bits of one piece of the value. If some of them may be mere padding, then all may.
  void add(uint64_t more, Cause why) {
    if (more != 0 && (bits == 0 || !why.is_computed())) cause = why;
    bits |= more;
  }

  Taint within(uint64_t mask) const { return {bits & mask, cause}; }

  // Returns the result of arithmetic on this value. If it has any undefined bit, the bits in `spoilt` are
  // undefined.
  Taint spread(uint64_t spoilt = UINT64_MAX) const {
    return bits != 0 ? Taint{spoilt, cause.computed()} : Taint{};
  }
};

// The taints of a block's registers. Most kernels never hold an undefined value, so each row also knows which
// warps may have one in it.
class UndefinedRegisters {
 public:
  UndefinedRegisters(const Program& program, uint32_t warps)
      : bits_(program.rows, warps),
        causes_(program.rows, warps),
        warps_(program.rows),
        sink_(program.sink.row) {}

  bool is_clean() const { return dirty_rows_ == 0; }
  uint32_t warps_of(Slot slot) const { return warps_[slot.row]; }
  bool may_be_undefined(Slot slot, uint32_t warp) const { return (warps_[slot.row] >> warp & 1) != 0; }

  bool any_may_be_undefined(std::span<const Slot> slots, uint32_t warp) const {
    return std::ranges::any_of(slots, [&](Slot slot) { return may_be_undefined(slot, warp); });
  }

  Taint read(Slot slot, uint32_t lane) const {
    if (!may_be_undefined(slot, lane / kWarpSize)) return {};
    return {bits_.read({slot.row, slot.width}, lane), Cause(causes_.row<uint32_t>(slot)[lane])};
  }

  void write(Slot slot, uint32_t lane, Taint taint);
  void define(Slot slot, uint32_t warp, uint32_t lanes);
  void define_all();

 private:
  Registers bits_;
  Registers causes_;
  std::vector<uint32_t> warps_;  // by row; the bits of any other warp are stale
  uint32_t dirty_rows_ = 0;
  uint32_t sink_;
};

}  // namespace kernspect::exec
