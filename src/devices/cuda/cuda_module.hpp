#pragma once

#include "devices/cuda/context.hpp"
#include "runtime/device.hpp"

namespace kernspect::cuda {

std::shared_ptr<DeviceModule> load_module(std::shared_ptr<const Context> context, const ModuleCode& code);

}  // namespace kernspect::cuda
