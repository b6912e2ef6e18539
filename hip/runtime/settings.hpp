// The preferences that a program can state for the device and for a kernel.
#pragma once

#include "hip/hip_runtime_api.h"

namespace kernspect::hip {

// Each throws unless the value is one of its enumeration's.
void check_preference(hipFuncCache_t preference);
void check_preference(hipSharedMemConfig preference);

}  // namespace kernspect::hip
