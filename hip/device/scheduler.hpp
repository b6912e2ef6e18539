// The threads of the block that is running, as the rest of the device's runtime sees them.
#pragma once

#include "hip/device/protocol.hpp"
#include "kernspect/device_calls.h"

namespace kernspect::hip {

LaunchBlock& current_launch();

// The running thread's position in its block.
uint32_t current_thread();

// Stops the running thread until something wakes it.
void suspend();
void wake(uint32_t thread);

// Returns to the host. Only with OutputFull does the thread ever go on.
void leave_to_host(Status status);
[[noreturn]] void fail(Status status);

// These are in warp.cpp. A thread is parked while it waits at the barrier, and for good once it ends.
void reset_warps(uint32_t thread_count);
void park_lane(uint32_t thread, bool has_ended);
void unpark_all_lanes();

}  // namespace kernspect::hip
