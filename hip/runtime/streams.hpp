// Work is done at once and in order, so a stream is only a name.
#pragma once

#include <functional>

#include "hip/hip_runtime_api.h"

namespace kernspect::hip {

// Throws unless it exists and the device is in good order.
void check_stream(hipStream_t stream);

// `guarded`, for work that is put in a stream.
hipError_t in_stream(const char* function, hipStream_t stream, const std::function<void()>& body) noexcept;

// Throws unless it is 0, the number of the only device.
void check_device_number(int number);

// A handle for a stream, an event, a module or a function. None is used twice, so a stale one stays invalid.
void* new_handle();

void forget_streams_and_events();

}  // namespace kernspect::hip
