// The CPU device's code and modules.
//
// A compiled kernel has the addresses of the variables that it uses built into it. So one that uses none is
// kept with the code, where every module of that code shares it, and any other is kept with its own module.
#pragma once

#include "devices/cpu/device_checks.hpp"
#include "exec/memory/address_space.hpp"
#include "runtime/device.hpp"

namespace kernspect::cpu {

// Throws for an image that the CPU device cannot run. `checks` may be null.
std::unique_ptr<DeviceCode> load_code(std::shared_ptr<exec::AddressSpace> memory,
                                      std::shared_ptr<DeviceChecks> checks, const DeviceLimits& limits,
                                      const ImageToLoad& image);

}  // namespace kernspect::cpu
