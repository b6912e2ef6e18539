// Merges what a sidecar states into what the code shows. For each fact there are three cases:
//
// - The code leaves it unknown, as it does a shape rule. The sidecar's value is taken.
// - The code proves it, as it does a size or an offset. A sidecar that differs is an error.
// - The code only suggests it, as it does an element type. The sidecar's value is taken, with a warning if it
//   differs.
#pragma once

#include "sidecar/sidecar.hpp"

namespace kernspect {

// Merges one entry into `kernel`, and returns where the two disagree. `binary` names the code's side in
// messages.
Diagnostics merge_sidecar(const SidecarKernel& sidecar, Kernel& kernel, std::string_view binary);

// Does the same for one parameter.
Diagnostics merge_parameter(const SidecarParameter& stated, Parameter& parameter, const Kernel& kernel,
                            std::string_view binary);

}  // namespace kernspect
