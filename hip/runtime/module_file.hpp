// Turns what a program gives to hipModuleLoad or hipModuleLoadData into an image.
#pragma once

#include "hip/runtime/registry.hpp"

namespace kernspect::hip {

struct ModuleFile {
  std::unique_ptr<DeviceImage> image;
  HostView view;
};

// Each throws a Failure that says what the module is instead, or where it is damaged.
ModuleFile read_module_file(const std::string& path);
ModuleFile read_module_in_memory(const void* start);

}  // namespace kernspect::hip
