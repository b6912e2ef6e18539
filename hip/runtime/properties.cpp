// The entry points that concern the device as a whole. There is one, and its number is 0.
#include <algorithm>

#include "hip/runtime/marshal.hpp"
#include "hip/runtime/status.hpp"
#include "hip/runtime/streams.hpp"
#include "kernspect/device_calls.h"
#include "model/layout.hpp"

namespace kernspect::hip {
namespace {

VortexDevice& numbered_device(int number) {
  if (number != 0) fail(hipErrorInvalidDevice, "there is no device {}, only device 0", number);
  return VortexDevice::current();
}

hipDeviceProp_t properties_of(const VortexDevice& device) {
  const DeviceLimits limits = vortex_limits();
  hipDeviceProp_t properties{};
  fmt::format_to_n(properties.name, sizeof properties.name - 1, "Vortex RV{} on {}",
                   device.pointer_size() * 8, device.name());
  fmt::format_to(properties.gcnArchName, "rv{}", device.pointer_size() * 8);
  properties.totalGlobalMem = device.memory_size();
  properties.sharedMemPerBlock = limits.shared_memory;
  properties.warpSize = kernspect_detail::kWarpSize;
  properties.maxThreadsPerBlock = properties.maxThreadsPerMultiProcessor =
      static_cast<int>(limits.threads_per_block);
  std::ranges::copy(limits.block.axes(), properties.maxThreadsDim);
  std::ranges::copy(limits.grid.axes(), properties.maxGridSize);
  properties.multiProcessorCount = properties.canMapHostMemory = properties.managedMemory = 1;
  return properties;
}

int attribute_of(const hipDeviceProp_t& properties, hipDeviceAttribute_t attribute) {
  switch (attribute) {
    case hipDeviceAttributeMaxBlockDimX:
    case hipDeviceAttributeMaxBlockDimY:
    case hipDeviceAttributeMaxBlockDimZ:
      return properties.maxThreadsDim[attribute - hipDeviceAttributeMaxBlockDimX];
    case hipDeviceAttributeMaxGridDimX:
    case hipDeviceAttributeMaxGridDimY:
    case hipDeviceAttributeMaxGridDimZ:
      return properties.maxGridSize[attribute - hipDeviceAttributeMaxGridDimX];
    case hipDeviceAttributeMaxThreadsPerBlock: return properties.maxThreadsPerBlock;
    case hipDeviceAttributeMultiprocessorCount: return properties.multiProcessorCount;
    case hipDeviceAttributeMaxSharedMemoryPerBlock: return static_cast<int>(properties.sharedMemPerBlock);
    case hipDeviceAttributeWarpSize: return properties.warpSize;
  }
  fail(hipErrorInvalidValue, "attribute {} is not known", int{attribute});
}

uint32_t& limit_of(hipLimit_t limit) {
  if (limit == hipLimitStackSize) return VortexDevice::current().stack_size;
  if (limit == hipLimitPrintfFifoSize) return VortexDevice::current().output_size;
  fail(hipErrorUnsupportedLimit, "only the stack and printf's buffer have limits");
}

}  // namespace
}  // namespace kernspect::hip

using namespace kernspect::hip;

hipError_t hipInit(unsigned) {
  return guarded(__func__, [] { VortexDevice::current(); });
}

hipError_t hipGetDeviceCount(int* count) {
  return guarded(__func__, [&] {
    required(count) = 0;
    VortexDevice::current();
    *count = 1;
  });
}

hipError_t hipGetDevice(int* device) {
  return guarded(__func__, [&] { required(device) = 0; });
}

hipError_t hipSetDevice(int device) {
  return guarded(__func__, [&] { numbered_device(device); });
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device) {
  return guarded(__func__, [&] { required(properties) = properties_of(numbered_device(device)); });
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device) {
  return guarded(__func__,
                 [&] { required(value) = attribute_of(properties_of(numbered_device(device)), attribute); });
}

hipError_t hipDeviceGetLimit(size_t* value, hipLimit_t limit) {
  return guarded(__func__, [&] { required(value) = limit_of(limit); });
}

// The runtime's own functions need part of each stack.
hipError_t hipDeviceSetLimit(hipLimit_t limit, size_t value) {
  constexpr size_t kLeast = 4096;
  constexpr size_t kMost = size_t{1} << 30;
  return guarded(__func__, [&] {
    uint32_t& setting = limit_of(limit);
    if (value > kMost) fail(hipErrorInvalidValue, "the limit can be at most {} bytes", kMost);
    setting = static_cast<uint32_t>(kernspect::align_up(value + kLeast, 16));
  });
}

hipError_t hipDeviceSynchronize() {
  return guarded(__func__, [] { VortexDevice::current(); });
}

hipError_t hipDeviceReset() {
  return guarded(__func__, [] {
    forget_streams_and_events();
    VortexDevice::reset();
  });
}
