// Turns the host's arguments into the device's argument block, through the launch check.
#pragma once

#include "hip/runtime/vortex_device.hpp"
#include "runtime/launch_check.hpp"

namespace kernspect::hip {

DeviceLimits vortex_limits();

// A pointer among the arguments, by which a fault's report can name a buffer.
struct NamedPointer {
  std::string_view name;
  uint64_t address = 0;
};

struct MarshaledLaunch {
  LaunchShape shape;
  std::vector<uint8_t> arguments = {};
  std::vector<NamedPointer> pointers = {};
};

// `values` has a pointer to each argument. Throws if one does not suit the device, or the shape does not.
MarshaledLaunch marshal(const DeviceFunction& function, void* const* values, const LaunchRequest& request,
                        VortexDevice& device);

}  // namespace kernspect::hip
