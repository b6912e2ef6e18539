// The entry points that concern the device as a whole. There is one, and its number is 0.
#include <algorithm>
#include <climits>

#include "base/text.hpp"
#include "hip/runtime/marshal.hpp"
#include "hip/runtime/placement.hpp"
#include "hip/runtime/status.hpp"
#include "hip/runtime/streams.hpp"
#include "kernspect/device_calls.h"
#include "model/layout.hpp"

namespace kernspect::hip {
namespace {

VortexDevice& numbered_device(int number) {
  check_device_number(number);
  return VortexDevice::current();
}

std::string name_of(const VortexDevice& device) {
  const Machine& machine = device.machine();
  const std::string name = fmt::format("Vortex RV{} on {}", device.pointer_size() * 8, device.name());
  if (machine.cores * machine.warps * machine.lanes == 1) return name;
  return fmt::format("{} ({}, each with {} of {})", name, count_of(machine.cores, "core"),
                     count_of(machine.warps, "warp"), count_of(machine.lanes, "lane"));
}

// Constant memory is ordinary memory here, and so is shared memory that does not fit in a core's own.
void add_memory(const VortexDevice& device, hipDeviceProp_t& properties) {
  properties.totalGlobalMem = properties.totalConstMem = properties.memPitch = device.memory_size();
  properties.sharedMemPerBlock = properties.sharedMemPerBlockOptin = vortex_limits().shared_memory;
  properties.sharedMemPerMultiprocessor = properties.maxSharedMemoryPerMultiProcessor =
      properties.sharedMemPerBlock * device.machine().warps;
  properties.canMapHostMemory = properties.managedMemory = properties.unifiedAddressing = 1;
  properties.memoryPoolsSupported = 1;
}

void add_threads(const Machine& machine, hipDeviceProp_t& properties) {
  const DeviceLimits limits = vortex_limits();
  properties.warpSize = kernspect_detail::kWarpSize;
  properties.maxThreadsPerBlock = static_cast<int>(limits.threads_per_block);
  std::ranges::copy(limits.block.axes(), properties.maxThreadsDim);
  std::ranges::copy(limits.grid.axes(), properties.maxGridSize);
  properties.multiProcessorCount = static_cast<int>(machine.cores);
  properties.maxThreadsPerMultiProcessor =
      std::max(static_cast<int>(kMostResidentThreads / machine.cores), properties.maxThreadsPerBlock);
  properties.maxBlocksPerMultiProcessor = properties.maxThreadsPerMultiProcessor / properties.warpSize;
  properties.cooperativeLaunch = 1;
}

hipDeviceArch_t features() {
  hipDeviceArch_t has{};
  has.hasGlobalInt32Atomics = has.hasSharedInt32Atomics = has.hasGlobalInt64Atomics =
      has.hasSharedInt64Atomics = 1;
  has.hasGlobalFloatAtomicExch = has.hasSharedFloatAtomicExch = has.hasFloatAtomicAdd = has.hasDoubles = 1;
  has.hasWarpVote = has.hasWarpBallot = has.hasWarpShuffle = has.hasFunnelShift = 1;
  has.hasThreadFenceSystem = has.hasSyncThreadsExt = has.has3dGrid = 1;
  return has;
}

hipDeviceProp_t properties_of(const VortexDevice& device) {
  hipDeviceProp_t properties{};
  name_of(device).copy(properties.name, sizeof properties.name - 1);
  fmt::format_to(properties.gcnArchName, "rv{}", device.pointer_size() * 8);
  add_memory(device, properties);
  add_threads(device.machine(), properties);
  properties.arch = features();
  properties.kernelExecTimeoutEnabled = std::getenv("KERNSPECT_HIP_TIMEOUT") != nullptr ? 1 : 0;
  return properties;
}

// A size that does not fit in an attribute gives the largest that does.
int attribute_of(const hipDeviceProp_t& properties, hipDeviceAttribute_t attribute) {
#define KERNSPECT_CASE(name, value, member) \
  case name: return static_cast<int>(std::min<uint64_t>(properties.member, INT_MAX));
  switch (attribute) { KERNSPECT_HIP_ATTRIBUTES(KERNSPECT_CASE) }
#undef KERNSPECT_CASE
  fail(hipErrorInvalidValue, "attribute {} is not known", int{attribute});
}

uint32_t& limit_of(hipLimit_t limit) {
  if (limit == hipLimitStackSize) return VortexDevice::current().stack_size;
  if (limit == hipLimitPrintfFifoSize) return VortexDevice::current().output_size;
  if (limit == hipLimitMallocHeapSize) return VortexDevice::current().heap_size;
  fail(hipErrorUnsupportedLimit, "only the stack, the heap and printf's buffer have limits");
}

// The runtime's own functions need part of each stack and of printf's buffer. All of the heap is the
// kernel's.
void set_limit(hipLimit_t limit, size_t value) {
  constexpr size_t kRuntimeShare = 4096;
  constexpr size_t kMost = size_t{1} << 30;
  uint32_t& setting = limit_of(limit);
  if (value > kMost) fail(hipErrorInvalidValue, "the limit can be at most {} bytes", kMost);
  const bool is_heap = limit == hipLimitMallocHeapSize;
  if (is_heap && value != setting && VortexDevice::current().has_heap())
    fail(hipErrorInvalidValue, "the heap's size cannot change once a kernel that uses it has been launched");
  setting = static_cast<uint32_t>(is_heap ? value : align_up(value + kRuntimeShare, 16));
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

hipError_t hipDeviceSetLimit(hipLimit_t limit, size_t value) {
  return guarded(__func__, [&] { set_limit(limit, value); });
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

hipError_t hipRuntimeGetVersion(int* version) {
  return guarded(__func__, [&] { required(version) = HIP_VERSION; });
}

hipError_t hipDriverGetVersion(int* version) {
  return guarded(__func__, [&] { required(version) = HIP_VERSION; });
}

hipError_t hipDeviceGet(hipDevice_t* device, int number) {
  return guarded(__func__, [&] {
    check_device_number(number);
    required(device) = number;
  });
}

hipError_t hipChooseDevice(int* device, const hipDeviceProp_t* wanted) {
  return guarded(__func__, [&] {
    required(wanted);
    required(device) = 0;
  });
}

hipError_t hipDeviceGetName(char* name, int size, hipDevice_t device) {
  return guarded(__func__, [&] {
    if (size <= 0) fail(hipErrorInvalidValue, "a name does not fit in {} bytes", size);
    const size_t length =
        name_of(numbered_device(device)).copy(&required(name), static_cast<size_t>(size) - 1);
    name[length] = '\0';
  });
}

hipError_t hipDeviceTotalMem(size_t* size, hipDevice_t device) {
  return guarded(__func__, [&] { required(size) = numbered_device(device).memory_size(); });
}

hipError_t hipDeviceComputeCapability(int* major, int* minor, hipDevice_t device) {
  return guarded(__func__, [&] {
    const hipDeviceProp_t properties = properties_of(numbered_device(device));
    required(major) = properties.major;
    required(minor) = properties.minor;
  });
}

// A device is not its own peer.
hipError_t hipDeviceCanAccessPeer(int* can_access, int device, int peer) {
  return guarded(__func__, [&] {
    check_device_number(device);
    check_device_number(peer);
    required(can_access) = 0;
  });
}

hipError_t hipDeviceEnablePeerAccess(int, unsigned) {
  return guarded(__func__,
                 [] { fail(hipErrorInvalidDevice, "there is only one device, so it has no peer"); });
}

hipError_t hipDeviceDisablePeerAccess(int) {
  return guarded(__func__,
                 [] { fail(hipErrorInvalidDevice, "there is only one device, so it has no peer"); });
}
