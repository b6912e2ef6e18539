// Runs a kernel to its end.
#pragma once

#include "hip/runtime/registry.hpp"
#include "runtime/launch_check.hpp"

namespace kernspect::hip {

// A cooperative launch is refused unless all its blocks can be resident at once.
enum class LaunchKind : uint8_t { Ordinary, Cooperative };

// `values` has a pointer to each argument. Throws if the launch is refused, or if the kernel fails.
void launch_kernel(const DeviceFunction& function, void* const* values, const LaunchRequest& request,
                   LaunchKind kind = LaunchKind::Ordinary);

}  // namespace kernspect::hip
