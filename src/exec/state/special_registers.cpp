#include "exec/state/special_registers.hpp"

#include "model/layout.hpp"

namespace kernspect::exec {
namespace {

using ptx::Special;

// A GPU hands out shared memory in these units, and %total_smem_size tells what it has handed out.
uint64_t shared_granule(const Target& gpu) {
  return gpu.major() >= 3 && gpu.major() <= 7 ? 256 : 128;
}

}  // namespace

Dim3 position_in(Dim3 dims, uint64_t number) {
  if (number < dims.x) return {static_cast<uint32_t>(number), 0, 0};
  return {static_cast<uint32_t>(number % dims.x), static_cast<uint32_t>(number / dims.x % dims.y),
          static_cast<uint32_t>(number / dims.x / dims.y)};
}

uint64_t special_value(const Launch& launch, const SpecialSlot& special, uint32_t lane) {
  constexpr uint32_t kWarpsPerSm = 64;
  const uint32_t own_bit = 1U << lane % kWarpSize;
  switch (special.special) {
    case Special::Tid: return axis_of(position_in(launch.shape.block, lane), special.axis);
    case Special::Ntid: return axis_of(launch.shape.block, special.axis);
    case Special::Nctaid: return axis_of(launch.shape.grid, special.axis);
    case Special::LaneId: return lane % kWarpSize;
    case Special::WarpId: return lane / kWarpSize;
    case Special::NwarpId: return kWarpsPerSm;
    case Special::NsmId:
    case Special::GridId: return 1;
    case Special::LanemaskEq: return own_bit;
    case Special::LanemaskLt: return own_bit - 1;
    case Special::LanemaskLe: return own_bit | (own_bit - 1);
    case Special::LanemaskGe: return ~(own_bit - 1);
    case Special::LanemaskGt: return ~(own_bit | (own_bit - 1));
    case Special::DynamicSmemSize: return launch.shape.dynamic_shared;
    case Special::TotalSmemSize:
      return align_up(launch.program.static_shared + launch.shape.dynamic_shared,
                      shared_granule(launch.kernel.layout_target));
    case Special::ReservedSmemFirst:
    case Special::ReservedSmemBegin: return kReservedSharedStart;
    case Special::ReservedSmemSecond: return kReservedSharedStart + kReservedSharedBytes / 4;
    case Special::ReservedSmemCap:
    case Special::ReservedSmemEnd: return kReservedSharedStart + kReservedSharedBytes;
    // Cooperative groups find the grid's barrier through these two.
    case Special::Environment:
      if (special.axis == 1) return launch.grid_workspace >> 32;
      return special.axis == 2 ? launch.grid_workspace : 0;
    default: return 0;
  }
}

}  // namespace kernspect::exec
