// The layout that a 64-bit host gives a type, where only the device's was recorded.
#pragma once

#include "model/kernel.hpp"

namespace kernspect {

// Assumes that the source has no #if or sizeof that depends on the width. Nothing if the device's
// layout leaves the host's open. Requires: the parameter has a layout.
std::optional<Field> derive_host_layout(const Kernel& kernel, const Parameter& parameter);

}  // namespace kernspect
