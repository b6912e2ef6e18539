#pragma once

#include "runtime/device.hpp"

namespace kernspect {

// Throws DeviceUnavailable if there is no driver or no such GPU.
std::shared_ptr<Device> make_cuda_device(int ordinal);

}  // namespace kernspect
