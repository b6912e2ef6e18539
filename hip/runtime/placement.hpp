// Decides how a launch uses the machine: which build of the kernel runs, on how many workers, and what memory
// each has. hip/device/protocol.hpp explains workers and their areas.
#pragma once

#include "hip/device/protocol.hpp"
#include "hip/runtime/marshal.hpp"

namespace kernspect::hip {

// All the blocks that wait for each other have at most this many threads together.
inline constexpr uint64_t kMostResidentThreads = 32768;

// The facts of the build that every kernel has. Throws if the image is from an older kernspect-hipcc.
BuildFacts kernel_facts(const DeviceFunction& function);

// How many blocks of this size can wait for each other, at a grid barrier or on a flag.
uint32_t most_resident_blocks(const DeviceFunction& function, uint32_t threads, const VortexDevice& device);

struct Placement {
  std::string build;   // The symbol of the chosen build's facts.
  LaunchBlock launch;  // It lacks only its addresses.
  std::vector<Worker> workers;
};

Placement place(const DeviceFunction& function, const MarshaledLaunch& request, const VortexDevice& device);

}  // namespace kernspect::hip
