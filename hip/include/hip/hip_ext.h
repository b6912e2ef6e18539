// AMD's launch that records an event on each side of its kernel.
#pragma once

#include "hip_runtime.h"

#define hipExtAnyOrderLaunch 1

#ifdef __HIP__
// Either event may be null. Kernels always run in order here, so the flags change nothing.
template <class... Parameters, class... Arguments>
void hipExtLaunchKernelGGL(void (*kernel)(Parameters...), dim3 grid, dim3 block, uint32_t shared,
                           hipStream_t stream, hipEvent_t start, hipEvent_t stop, uint32_t /* flags */,
                           Arguments... arguments) {
  if (start != nullptr) hipEventRecord(start, stream);
  kernel<<<grid, block, shared, stream>>>(arguments...);
  if (stop != nullptr) hipEventRecord(stop, stream);
}
#endif
