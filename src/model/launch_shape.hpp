// The shape of a launch, and the limits that a device sets on it.
#pragma once

#include "model/gpu.hpp"
#include "model/kernel.hpp"

namespace kernspect {

// How much a GPU can hold at once. `threads`, `blocks` and `shared_kib` are for each multiprocessor.
struct Residency {
  uint32_t multiprocessors = 0;
  uint32_t threads = 0;
  uint32_t blocks = 0;
  uint32_t shared_kib = 0;

  // Returns how many such blocks the whole GPU holds at once. Registers may lower that on a real GPU, but PTX
  // does not say how many a kernel takes.
  uint64_t blocks_at_once(Dim3 block, uint64_t shared_bytes) const;
};

// The defaults are those of every GPU since sm_50, with the largest shared memory and cluster of any.
struct DeviceLimits {
  uint32_t threads_per_block = 1024;
  Dim3 block = {1024, 1024, 64};
  Dim3 grid = {2147483647, 65535, 65535};
  uint64_t shared_memory = 232448;  // static and dynamic together
  uint32_t registers_per_block = 65536;
  uint32_t blocks_per_cluster = 16;
  std::optional<uint32_t> architecture = {};  // 86 for sm_86; by default, that of the kernel
  std::optional<Residency> residency = {};    // nothing if a driver decides
  uint32_t multiprocessors = 0;
};

// Returns the limits of the largest GPU of that architecture, or with no `gpu`, the largest limits of any.
// Throws for an architecture that we know too little of.
DeviceLimits limits_of(const std::optional<Gpu>& gpu);

struct LaunchShape {
  Dim3 grid;  // as the CUDA driver takes it; see grid_in_blocks
  Dim3 block;
  uint64_t dynamic_shared = 0;
  std::optional<Dim3> cluster = {};
  bool is_cooperative = false;
};

// Multiplies axis by axis. A product saturates, so that the launch check still refuses it.
Dim3 multiplied(Dim3 a, Dim3 b);

// Returns the blocks that really run. That is the grid itself, unless the kernel is declared
// .blocksareclusters.
Dim3 grid_in_blocks(const Kernel& kernel, const LaunchShape& shape);

}  // namespace kernspect
