// Which device kernel each host kernel stands for.
#pragma once

#include "hip/survey/survey.hpp"

namespace kernspect::hip {

// Adds an error for each host kernel that has no device kernel, or more than one.
std::vector<Binding> pair_surveys(const Survey& host, const Survey& device, Diagnostics& problems);

// An error for each argument that cannot be converted, and for each buffer whose elements
// differ. `places` has one for each parameter. Requires: each has its host layout.
Diagnostics check_crossing(const Kernel& kernel, std::span<const Place> places);

}  // namespace kernspect::hip
