// From a program's request for a launch to a command, through the launch check that every front end shares.
#pragma once

#include "dropin/core/gpu.hpp"
#include "runtime/launch_check.hpp"

namespace kernspect::dropin {

inline Dim3 to_dims(Size3 size) {
  return {size.x, size.y, size.z};
}

// Refuses with a finding, and with the status that the runtime or the driver would give.
// This much needs no lock, so kernels use it too. Callers differ in the status that they give for a grid or a
// block that no GPU takes.
LaunchShape check_launch_of(const Function& function, Bytes packed, const LaunchRequest& request,
                            const DeviceLimits& limits, Status for_bad_shape);

// The arguments come either as a pointer to each, or packed already in `extra`.
// Requires: the call lock is held.
LaunchCommand make_launch(const FunctionPtr& function, Context& context, LaunchRequest request,
                          void** arguments, void** extra);

// The function for a host's stub, or for a handle of any kind. Requires: the call lock is held.
FunctionPtr function_for(const void* pointer);

// Gives it a handle if it has none. Requires: the call lock is held.
Handle handle_of(const FunctionPtr& function);

// How many such blocks one multiprocessor holds.
int blocks_per_multiprocessor(const Function& function, int threads, uint64_t dynamic_shared,
                              const DeviceLimits& limits);

int attribute_of(const Function& function, FunctionAttribute attribute, const DeviceLimits& limits);
FunctionAttributes attributes_of(const Function& function, const DeviceLimits& limits);

uint32_t largest_cluster_of(const Function& function, const DeviceLimits& limits);

}  // namespace kernspect::dropin
