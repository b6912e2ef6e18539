#pragma once

#include "runtime/device.hpp"

namespace kernspect {

// Throws DeviceUnavailable if there is no driver or no such GPU.
std::shared_ptr<Device> make_cuda_device(int ordinal);

// Returns the ordinal of the GPU that has this memory. Throws if the driver does not know the address.
int cuda_device_of(const void* memory);

}  // namespace kernspect
