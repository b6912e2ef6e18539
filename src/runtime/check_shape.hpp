// The parts of the launch check that concern the block, the grid, the cluster and shared memory.
//
// A grid mostly counts blocks, but for two kinds of kernel it counts clusters. Triton's grid counts programs,
// and its launcher multiplies that by the blocks of each, so we do too. For a kernel that is declared
// .blocksareclusters the driver multiplies, so its grid stays as it is.
#pragma once

#include "runtime/launch_check.hpp"

namespace kernspect {

// choose_block(), choose_shared() and set_grid() take what the caller asks for, or else what the kernel or
// its sidecar says. They throw LimitExceeded for what the kernel or the device does not allow.
Dim3 choose_block(const Kernel& kernel, const LaunchRequest& request, const DeviceLimits& limits);
uint64_t choose_shared(const Kernel& kernel, const LaunchRequest& request, const DeviceLimits& limits,
                       Diagnostics& warnings);

// Sets the grid and the cluster of `shape`. `grid` is as the kernel's author counts it.
void set_grid(const Kernel& kernel, Dim3 grid, const LaunchRequest& request, const DeviceLimits& limits,
              LaunchShape& shape);

// Returns how many blocks along x one step of the grid stands for. That is 1, unless the grid counts
// clusters.
uint64_t blocks_per_grid_step(const Kernel& kernel);

// Throws LimitExceeded if the blocks of a cooperative launch cannot all be resident at once.
void check_cooperative(const Kernel& kernel, const LaunchShape& shape, const DeviceLimits& limits);

}  // namespace kernspect
