#include "exec/check/init/undefined_registers.hpp"

namespace kernspect::exec {

void UndefinedRegisters::write(Slot slot, uint32_t lane, Taint taint) {
  const uint32_t warp = lane / kWarpSize;
  if (slot.width != Width::Long) taint.bits &= slot.width == Width::Word ? UINT32_MAX : 1;
  if (!may_be_undefined(slot, warp)) {
    if (taint.bits == 0 || slot.row == sink_) return;
    if (warps_[slot.row] == 0) ++dirty_rows_;
    warps_[slot.row] |= 1U << warp;
    for (uint32_t bit = 0; bit < kWarpSize; ++bit) bits_.write(slot, warp * kWarpSize + bit, 0);
  }
  bits_.write(slot, lane, taint.bits);
  causes_.row<uint32_t>(slot)[lane] = taint.cause.bits();
}

void UndefinedRegisters::define(Slot slot, uint32_t warp, uint32_t lanes) {
  if (!may_be_undefined(slot, warp)) return;
  const uint32_t first = warp * kWarpSize;
  uint64_t left = 0;
  for_each_bit(~lanes, [&](uint32_t bit) { left |= bits_.read({slot.row, slot.width}, first + bit); });
  if (left != 0) return for_each_bit(lanes, [&](uint32_t bit) { bits_.write(slot, first + bit, 0); });
  warps_[slot.row] &= ~(1U << warp);
  if (warps_[slot.row] == 0) --dirty_rows_;
}

void UndefinedRegisters::define_all() {
  if (std::exchange(dirty_rows_, 0) != 0) std::ranges::fill(warps_, 0);
}

}  // namespace kernspect::exec
