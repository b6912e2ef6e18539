// Turns the device's bitcode into an image: one ELF file with both builds of each kernel, and our runtime.
#pragma once

#include "hip/driver/toolchain.hpp"

namespace kernspect::hip {

struct DeviceBuild {
  Words bitcode;         // From Clang, with device_code_flags().
  Words dynamic_shared;  // The symbols of the `extern __shared__` arrays.
  std::string stem;      // Each intermediate file's name starts with this.

  std::string path(std::string_view ending) const { return stem + "." + std::string(ending); }
};

// What makes Clang write bitcode that compile_device_code can take. These go after the user's own flags.
Words device_code_flags();

// Writes the one-lane build to STEM.device.o, which has the kernels' debug information, and the lanes build
// beside it.
void compile_device_code(const DeviceBuild& build, const Options& options, const Toolchain& tools);

// Links those and `objects` into STEM.elf. A lanes build that fails the check of the linked code is left out.
void link_image(const DeviceBuild& build, const Words& objects, const Options& options,
                const Toolchain& tools);

}  // namespace kernspect::hip
