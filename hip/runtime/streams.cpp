#include "hip/runtime/streams.hpp"

#include <chrono>
#include <map>

#include "hip/runtime/status.hpp"
#include "hip/runtime/vortex_device.hpp"

namespace kernspect::hip {
namespace {

struct Event {
  bool is_timed = true;
  std::optional<std::chrono::steady_clock::time_point> recorded = {};
};

struct Handles {
  std::map<hipStream_t, unsigned> streams;  // with their flags
  std::map<hipEvent_t, Event> events;
  uint64_t last = 256;
};

Handles& handles() {
  static auto* const kHandles = new Handles;
  return *kHandles;
}

Event& find_event(hipEvent_t event) {
  VortexDevice::current();
  const auto found = handles().events.find(event);
  if (found == handles().events.end())
    fail(hipErrorInvalidHandle, "the event does not exist, or was destroyed");
  return found->second;
}

hipStream_t create_stream(unsigned flags) {
  if (flags > hipStreamNonBlocking) fail(hipErrorInvalidValue, "{:#x} are not a stream's flags", flags);
  return handles().streams.emplace(static_cast<hipStream_t>(new_handle()), flags).first->first;
}

}  // namespace

void check_stream(hipStream_t stream) {
  VortexDevice::current();
  const bool is_built_in = stream == nullptr || stream == hipStreamLegacy || stream == hipStreamPerThread;
  if (!is_built_in && !handles().streams.contains(stream))
    fail(hipErrorInvalidHandle, "the stream does not exist, or was destroyed");
}

hipError_t in_stream(const char* function, hipStream_t stream, const std::function<void()>& body) noexcept {
  return guarded(function, [&] {
    check_stream(stream);
    body();
  });
}

void check_device_number(int number) {
  if (number != 0) fail(hipErrorInvalidDevice, "there is no device {}, only device 0", number);
}

void* new_handle() {
  return to_pointer(++handles().last);
}

void forget_streams_and_events() {
  handles().streams.clear();
  handles().events.clear();
}

}  // namespace kernspect::hip

using namespace kernspect::hip;

hipError_t hipStreamCreate(hipStream_t* stream) {
  return hipStreamCreateWithFlags(stream, hipStreamDefault);
}

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
  return guarded(__func__, [&] { required(stream) = create_stream(flags); });
}

// There is one priority, and as on any GPU another is moved into the range.
hipError_t hipStreamCreateWithPriority(hipStream_t* stream, unsigned flags, int) {
  return guarded(__func__, [&] { required(stream) = create_stream(flags); });
}

hipError_t hipDeviceGetStreamPriorityRange(int* least, int* greatest) {
  for (int* priority : {least, greatest}) {
    if (priority != nullptr) *priority = 0;
  }
  return hipSuccess;
}

hipError_t hipStreamGetPriority(hipStream_t stream, int* priority) {
  return in_stream(__func__, stream, [&] { required(priority) = 0; });
}

hipError_t hipStreamGetFlags(hipStream_t stream, unsigned* flags) {
  return in_stream(__func__, stream, [&] {
    required(flags) = handles().streams.contains(stream) ? handles().streams.at(stream) : hipStreamDefault;
  });
}

int hipGetStreamDeviceId(hipStream_t stream) {
  return guarded(__func__, [&] { check_stream(stream); }) == hipSuccess ? 0 : -1;
}

hipError_t hipStreamDestroy(hipStream_t stream) {
  return guarded(__func__, [&] {
    if (handles().streams.erase(stream) == 0)
      fail(hipErrorInvalidHandle, "the stream was not created, or was destroyed");
  });
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
  return guarded(__func__, [&] { check_stream(stream); });
}

hipError_t hipStreamQuery(hipStream_t stream) {
  return guarded(__func__, [&] { check_stream(stream); });
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned) {
  return in_stream(__func__, stream, [&] { find_event(event); });
}

hipError_t hipStreamAddCallback(hipStream_t stream, hipStreamCallback_t callback, void* data, unsigned) {
  const hipError_t error = guarded(__func__, [&] {
    required(callback);
    check_stream(stream);
  });
  if (error == hipSuccess) callback(stream, hipSuccess, data);
  return error;
}

hipError_t hipLaunchHostFunc(hipStream_t stream, hipHostFn_t function, void* data) {
  const hipError_t error = guarded(__func__, [&] {
    required(function);
    check_stream(stream);
  });
  if (error == hipSuccess) function(data);
  return error;
}

hipError_t hipEventCreate(hipEvent_t* event) {
  return hipEventCreateWithFlags(event, hipEventDefault);
}

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) {
  return guarded(__func__, [&] {
    if ((flags & ~(hipEventBlockingSync | hipEventDisableTiming | hipEventReleaseToDevice |
                   hipEventReleaseToSystem)) != 0)
      fail(hipErrorInvalidValue, "{:#x} are not an event's flags", flags);
    required(event) = static_cast<hipEvent_t>(new_handle());
    handles().events[*event] = {.is_timed = (flags & hipEventDisableTiming) == 0};
  });
}

hipError_t hipEventDestroy(hipEvent_t event) {
  return guarded(__func__, [&] {
    if (handles().events.erase(event) == 0)
      fail(hipErrorInvalidHandle, "the event was not created, or was destroyed");
  });
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  return in_stream(__func__, stream, [&] { find_event(event).recorded = std::chrono::steady_clock::now(); });
}

hipError_t hipEventSynchronize(hipEvent_t event) {
  return guarded(__func__, [&] { find_event(event); });
}

hipError_t hipEventQuery(hipEvent_t event) {
  return guarded(__func__, [&] { find_event(event); });
}

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop) {
  return guarded(__func__, [&] {
    const auto time_of = [](hipEvent_t handle) {
      const Event& event = find_event(handle);
      if (!event.recorded || !event.is_timed) fail(hipErrorInvalidHandle, "an event has no recorded time");
      return *event.recorded;
    };
    required(milliseconds) = std::chrono::duration<float, std::milli>(time_of(stop) - time_of(start)).count();
  });
}
