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

Dim3 grid_of_clusters(const LaunchShape& shape) {
  const Dim3 size = shape.cluster.value_or(Dim3{});
  return {shape.grid.x / size.x, shape.grid.y / size.y, shape.grid.z / size.z};
}

Dim3 block_in_cluster(const LaunchShape& shape, uint64_t cluster, uint32_t rank) {
  const Dim3 size = shape.cluster.value_or(Dim3{});
  const Dim3 first = multiplied(position_in(grid_of_clusters(shape), cluster), size);
  const Dim3 within = position_in(size, rank);
  return {first.x + within.x, first.y + within.y, first.z + within.z};
}

uint64_t special_value(const Launch& launch, const SpecialSlot& special, uint32_t rank, uint32_t lane) {
  const Dim3 cluster = launch.shape.cluster.value_or(Dim3{});
  const uint64_t reserved = start_of_rank(rank) + kReservedSharedStart;
  constexpr uint32_t kWarpsPerSm = 64;
  const uint32_t own_bit = 1U << lane % kWarpSize;
  switch (special.special) {
    case Special::Tid: return axis_of(position_in(launch.shape.block, lane), special.axis);
    case Special::Ntid: return axis_of(launch.shape.block, special.axis);
    case Special::Nctaid: return axis_of(launch.shape.grid, special.axis);
    case Special::NclusterId: return axis_of(grid_of_clusters(launch.shape), special.axis);
    case Special::ClusterCtaid: return axis_of(position_in(cluster, rank), special.axis);
    case Special::ClusterNctaid: return axis_of(cluster, special.axis);
    case Special::ClusterCtaRank: return rank;
    case Special::ClusterNctaRank: return cluster.volume();
    case Special::IsExplicitCluster: return launch.shape.cluster ? 1 : 0;
    case Special::AggregateSmemSize:
      return special_value(launch, {.special = Special::TotalSmemSize}, rank, lane) + kReservedSharedBytes;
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
    case Special::ReservedSmemBegin: return reserved;
    case Special::ReservedSmemSecond: return reserved + kReservedSharedBytes / 4;
    case Special::ReservedSmemCap:
    case Special::ReservedSmemEnd: return reserved + kReservedSharedBytes;
    // Cooperative groups find the grid's barrier through these two.
    case Special::Environment:
      if (special.axis == 1) return launch.grid_workspace >> 32;
      return special.axis == 2 ? launch.grid_workspace : 0;
    default: return 0;
  }
}

}  // namespace kernspect::exec
