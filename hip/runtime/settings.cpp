// Preferences and contexts. A program sets them out of habit, and the device has nothing that they could
// change, so they are only checked and kept.
#include "hip/runtime/settings.hpp"

#include "hip/runtime/status.hpp"
#include "hip/runtime/streams.hpp"

namespace kernspect::hip {
namespace {

unsigned device_flags = hipDeviceScheduleAuto;
hipFuncCache_t cache_preference = hipFuncCachePreferNone;
hipSharedMemConfig bank_preference = hipSharedMemBankSizeFourByte;

// Its address is the handle of the device's one context.
char the_context = 0;

hipCtx_t context_of(hipDevice_t device) {
  check_device_number(device);
  return reinterpret_cast<hipCtx_t>(&the_context);
}

void check_context(hipCtx_t context) {
  if (context != context_of(0)) fail(hipErrorInvalidContext, "the context does not exist");
}

}  // namespace

void check_preference(hipFuncCache_t preference) {
  if (preference < hipFuncCachePreferNone || preference > hipFuncCachePreferEqual)
    fail(hipErrorInvalidValue, "{} is no hipFuncCache_t", int{preference});
}

void check_preference(hipSharedMemConfig preference) {
  if (preference < hipSharedMemBankSizeDefault || preference > hipSharedMemBankSizeEightByte)
    fail(hipErrorInvalidValue, "{} is no hipSharedMemConfig", int{preference});
}

}  // namespace kernspect::hip

using namespace kernspect::hip;

hipError_t hipSetDeviceFlags(unsigned flags) {
  return guarded(__func__, [&] {
    if (flags > (hipDeviceScheduleMask | hipDeviceMapHost | hipDeviceLmemResizeToMax))
      fail(hipErrorInvalidValue, "{:#x} are not a device's flags", flags);
    device_flags = flags;
  });
}

hipError_t hipGetDeviceFlags(unsigned* flags) {
  return guarded(__func__, [&] { required(flags) = device_flags; });
}

hipError_t hipDeviceSetCacheConfig(hipFuncCache_t preference) {
  return guarded(__func__, [&] {
    check_preference(preference);
    cache_preference = preference;
  });
}

hipError_t hipDeviceGetCacheConfig(hipFuncCache_t* preference) {
  return guarded(__func__, [&] { required(preference) = cache_preference; });
}

hipError_t hipDeviceSetSharedMemConfig(hipSharedMemConfig preference) {
  return guarded(__func__, [&] {
    check_preference(preference);
    bank_preference = preference;
  });
}

hipError_t hipDeviceGetSharedMemConfig(hipSharedMemConfig* preference) {
  return guarded(__func__, [&] { required(preference) = bank_preference; });
}

hipError_t hipCtxCreate(hipCtx_t* context, unsigned, hipDevice_t device) {
  return guarded(__func__, [&] { required(context) = context_of(device); });
}

hipError_t hipCtxDestroy(hipCtx_t context) {
  return guarded(__func__, [&] { check_context(context); });
}

hipError_t hipCtxGetCurrent(hipCtx_t* context) {
  return guarded(__func__, [&] { required(context) = context_of(0); });
}

hipError_t hipCtxSetCurrent(hipCtx_t context) {
  return guarded(__func__, [&] {
    if (context != nullptr) check_context(context);
  });
}

hipError_t hipCtxSynchronize() {
  return guarded(__func__, [] { check_stream(nullptr); });
}

hipError_t hipDevicePrimaryCtxRetain(hipCtx_t* context, hipDevice_t device) {
  return guarded(__func__, [&] { required(context) = context_of(device); });
}

hipError_t hipDevicePrimaryCtxRelease(hipDevice_t device) {
  return guarded(__func__, [&] { check_device_number(device); });
}
