#pragma once

#include "runtime/device.hpp"

namespace kernspect {

// Runs PTX in an interpreter. A launch returns when the kernel has finished, and throws if it faulted.
std::shared_ptr<Device> make_cpu_device();

}  // namespace kernspect
