// Timing a launch so that each repeat does the same work, and leaves what a single launch would.
#pragma once

#include "runtime/launch.hpp"

namespace kernspect {

struct Timing {
  double median_ms = 0;
  JitActivity jit;  // over all the launches
};

// With a `repeat` of 0 it launches once. Otherwise it warms up, and then times that many launches. Only the
// first launch prints or records its uses. Requires: nothing else uses the device.
Timing time_launch(CheckedLaunch& launch, LaunchControl control, uint32_t repeat,
                   std::span<const VariableValue> settings, const std::function<void()>& after_first);

}  // namespace kernspect
