// What the device says of itself.
#pragma once

#include "dropin/core/refusal.hpp"
#include "model/launch_shape.hpp"

namespace kernspect::dropin {

// Returns the value of a device attribute. Refuses a number that is no attribute.
int device_attribute(int attribute, const DeviceLimits& limits);

}  // namespace kernspect::dropin
