// A kernel that is ready to launch on one device.
#pragma once

#include "loader/binary.hpp"
#include "runtime/device.hpp"

namespace kernspect {

struct LoadedKernel {
  Kernel kernel;
  std::shared_ptr<Device> device;
  std::shared_ptr<DeviceModule> module;
  Diagnostics warnings;
};

LoadedKernel load_kernel(const Binary& binary, const std::string& pattern,
                         const std::shared_ptr<Device>& device);

}  // namespace kernspect
