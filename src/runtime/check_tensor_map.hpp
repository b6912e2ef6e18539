// The parts of the launch check for an array that a kernel takes as a tensor map.
#pragma once

#include "runtime/launch_check.hpp"

namespace kernspect {

// Refuses an array that cannot have such a map. It completes the argument's box, from the parameter's rule if
// there is one.
void check_tensor_map(const Kernel& kernel, const Parameter& parameter, Argument& argument);

// Gives the array's shape and strides to the parameters that the rules of tensor maps name.
void fill_from_tensor_maps(const Kernel& kernel, LaunchPlan& plan);

// Returns the map that describes an array.
// Requires: the argument has passed check_tensor_map.
TensorMap tensor_map_of(const Argument& argument);

}  // namespace kernspect
