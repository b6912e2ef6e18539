// A kernel's clocks, and sleeping.
#pragma once

#include <time.h>

#include "threads.h"

// On Vortex these count the core's cycles. On qemu they count the host's ticks, and say nothing of Vortex.
__device__ inline long long clock64() {
  return static_cast<long long>(__kernspect_clock());
}
__device__ inline long long wall_clock64() {
  return clock64();
}

// As on AMD's GPUs, the result has 64 bits, although clock_t has only 32 on RV32.
__device__ inline long long clock() {
  return clock64();
}

// Programs sleep between the turns of a loop that waits, and such a loop lets other threads run anyway. This
// is a template because AMD's HIP lacks it, so that programs may define their own.
template <class = void>
__device__ void __nanosleep(unsigned) {
  __threadfence();
}
