// The shape of a launch, and the limits that a device sets on it.
#pragma once

#include "model/kernel.hpp"

namespace kernspect {

// The defaults are those of every GPU since sm_50, with the largest shared memory and cluster of any.
struct DeviceLimits {
  uint32_t threads_per_block = 1024;
  Dim3 block = {1024, 1024, 64};
  Dim3 grid = {2147483647, 65535, 65535};
  uint64_t shared_memory = 232448;  // static and dynamic together
  uint32_t registers_per_block = 65536;
  uint32_t blocks_per_cluster = 16;
  std::optional<uint32_t> architecture = {};  // 86 for sm_86; by default, that of the kernel
};

struct LaunchShape {
  Dim3 grid;  // as the CUDA driver takes it; see grid_in_blocks
  Dim3 block;
  uint64_t dynamic_shared = 0;
  std::optional<Dim3> cluster = {};
  bool is_cooperative = false;
};

// The blocks that really run. That is the grid itself, unless the kernel is declared .blocksareclusters.
Dim3 grid_in_blocks(const Kernel& kernel, const LaunchShape& shape);

}  // namespace kernspect
