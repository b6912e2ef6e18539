#pragma once

#include "model/kernel.hpp"
#include "sidecar/json_file.hpp"

namespace kernspect {

// Returns the entry that a new sidecar has for `kernel`.
Json describe_for_sidecar(const Kernel& kernel);

}  // namespace kernspect
