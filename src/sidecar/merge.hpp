// Adds a sidecar's facts to a kernel's, and reports where the two disagree. The code always decides layout.
#pragma once

#include "sidecar/sidecar.hpp"

namespace kernspect {

// `binary` names the code's side in messages.
Diagnostics merge_sidecar(const SidecarKernel& sidecar, Kernel& kernel, std::string_view binary);

// One parameter's part of that.
Diagnostics merge_parameter(const SidecarParameter& stated, Parameter& parameter, const Kernel& kernel,
                            std::string_view binary);

}  // namespace kernspect
