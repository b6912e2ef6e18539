// From a program's request for a launch to a command, through the launch check that every front end shares.
#pragma once

#include "dropin/core/gpu.hpp"
#include "runtime/launch_check.hpp"

namespace kernspect::dropin {

inline Dim3 to_dims(Size3 size) {
  return {size.x, size.y, size.z};
}

// Checks a launch, and returns its shape. It refuses with a finding, and with the status that the runtime or
// the driver would give. Callers differ in the status for a grid or a block that no GPU takes, which is
// `for_bad_shape`. This needs no lock, so kernels use it too.
LaunchShape check_launch_of(const Function& function, Bytes packed, const LaunchRequest& request,
                            const DeviceLimits& limits, Status for_bad_shape);

// Checks a launch, and returns its command. The arguments come either as a pointer to each, or packed already
// in `extra`.
// Requires: the call lock is held.
LaunchCommand make_launch(const FunctionPtr& function, Context& context, LaunchRequest request,
                          void** arguments, void** extra);

// Returns the function for a host's stub, or for a handle of any kind.
// Requires: the call lock is held.
FunctionPtr function_for(const void* pointer);

// Returns the function's handle, and gives it one if it has none.
// Requires: the call lock is held.
Handle handle_of(const FunctionPtr& function);

// Returns how many such blocks one multiprocessor holds.
int blocks_per_multiprocessor(const Function& function, int threads, uint64_t dynamic_shared,
                              const DeviceLimits& limits);

int attribute_of(const Function& function, FunctionAttribute attribute, const DeviceLimits& limits);
FunctionAttributes attributes_of(const Function& function, const DeviceLimits& limits);

uint32_t largest_cluster_of(const Function& function, const DeviceLimits& limits);

}  // namespace kernspect::dropin
