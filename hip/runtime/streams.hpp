// Work is done at once and in order, so a stream is only a name.
#pragma once

#include "hip/hip_runtime_api.h"

namespace kernspect::hip {

// Throws unless it exists and the device is in good order.
void check_stream(hipStream_t stream);

void forget_streams_and_events();

}  // namespace kernspect::hip
