// The values of those special registers that stay the same while a block runs, such as %tid and %nctaid.
#pragma once

#include "exec/state/launch.hpp"

namespace kernspect::exec {

// Returns the index of the thread or block with that number. The x axis changes fastest.
Dim3 position_in(Dim3 dims, uint64_t number);

// The number of clusters along each axis.
Dim3 grid_of_clusters(const LaunchShape& shape);

// The index of one block of the cluster with that number.
Dim3 block_in_cluster(const LaunchShape& shape, uint64_t cluster, uint32_t rank);

// Returns one axis of `dims`, or 0 for a fourth. It loads only that axis, since a wider load after a store to
// one would wait for all earlier stores.
inline uint32_t axis_of(const Dim3& dims, uint32_t axis) {
  constexpr std::array kAxes = {&Dim3::x, &Dim3::y, &Dim3::z};
  return axis < kAxes.size() ? dims.*kAxes[axis] : 0;
}

// Returns what `special` holds in one lane. The result is 0 for the block's index, which the block itself
// writes.
uint64_t special_value(const Launch& launch, const SpecialSlot& special, uint32_t rank, uint32_t lane);

}  // namespace kernspect::exec
