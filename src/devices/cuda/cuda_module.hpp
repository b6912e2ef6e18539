// The CUDA device's code and modules.
//
// The driver loads code and variables as one thing. So an image with no variables is loaded once and shared,
// and any other is loaded again for each owner. On a reload, the variables that keep their value are copied
// over.
#pragma once

#include "devices/cuda/context.hpp"
#include "runtime/device.hpp"

namespace kernspect::cuda {

std::unique_ptr<DeviceCode> load_code(std::shared_ptr<const Context> context, const ImageToLoad& image);

// Does what DeviceModule::launch does, but on any stream.
// Requires: `module` comes from the result of load_code().
void launch_on_stream(DeviceModule& module, Handle stream, const Kernel& kernel, const LaunchShape& shape,
                      Bytes arguments);

}  // namespace kernspect::cuda
