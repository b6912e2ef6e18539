// The last step of a build, which also links the device code of objects that were compiled with -fgpu-rdc.
#pragma once

#include "hip/driver/toolchain.hpp"

namespace kernspect::hip {

// Runs `command`, a compiler's command that links a program or a shared library. `stem` starts the paths of
// intermediate files. If the device's link fails, the output is removed.
void link_program(const Words& command, const std::string& stem, const Options& options,
                  const Toolchain& tools);

// Links only the device code of `inputs`, which are objects and libraries, and writes its ELF file to
// `output`.
void link_module(const Words& inputs, const std::string& output, const std::string& stem,
                 const Options& options, const Toolchain& tools);

// The file that a link's command writes.
std::string output_of(const Words& command);

}  // namespace kernspect::hip
