// The entry points that allocate memory, free it, and say what a pointer points to.
#include "base/text.hpp"
#include "hip/runtime/copies.hpp"
#include "hip/runtime/mirrors.hpp"
#include "hip/runtime/readable.hpp"
#include "hip/runtime/status.hpp"
#include "hip/runtime/streams.hpp"
#include "model/layout.hpp"

namespace kernspect::hip {
namespace {

constexpr size_t kPitchAlignment = 256;

void allocate(void** pointer, size_t size, RegionKind kind, RegionFlags flags = {}) {
  required(pointer) = nullptr;
  if (size != 0) *pointer = to_pointer(VortexDevice::current().allocate(size, kind, flags));
}

void allocate_pinned(void** pointer, size_t size, unsigned flags) {
  allocate(pointer, size, RegionKind::Shared, {.given = flags});
}

hipPitchedPtr allocate_rows(hipExtent extent) {
  hipPitchedPtr memory{nullptr, align_up(extent.width, kPitchAlignment), extent.width, extent.height};
  size_t size = 0;
  if (extent.width > UINT32_MAX || __builtin_mul_overflow(memory.pitch, extent.height, &size) ||
      __builtin_mul_overflow(size, extent.depth, &size))
    fail(hipErrorOutOfMemory, "the device has no room for that");
  allocate(&memory.ptr, size, RegionKind::Allocated);
  return memory;
}

void release(void* pointer, bool must_be_shared) {
  VortexDevice& device = VortexDevice::current();
  if (pointer == nullptr) return;
  const Region* region = device.find_region(to_address(pointer));
  if (region != nullptr && region->kind == RegionKind::Heap)
    fail(hipErrorInvalidValue, "{} is from a kernel's malloc, so only a kernel can free it", pointer);
  const bool is_allocated =
      region != nullptr && (region->kind == RegionKind::Allocated || region->kind == RegionKind::Shared);
  if (!is_allocated || region->address != to_address(pointer))
    fail(hipErrorInvalidValue, "{} was not allocated, or was already freed", pointer);
  if (must_be_shared && region->kind != RegionKind::Shared)
    fail(hipErrorInvalidValue, "{} is device memory, for hipFree", pointer);
  device.release(region->address);
}

// The allocation, variable or registered memory that a pointer leads into.
struct Extent {
  hipMemoryType type = hipMemoryTypeUnregistered;
  uint64_t address = 0;
  uint64_t size = 0;
  unsigned flags = 0;
};

Extent find_extent(const void* pointer) {
  const Region* region = VortexDevice::current().find_region(to_address(pointer));
  const bool is_registered = region != nullptr && region->kind == RegionKind::Registered;
  const uint64_t address = is_registered ? to_host_address(to_address(pointer)) : to_address(pointer);
  const Mirror* mirror = find_mirror(address);
  if (mirror != nullptr && address < mirror->address + mirror->size) {
    const hipMemoryType type = mirror->variable == nullptr      ? hipMemoryTypeHost
                               : mirror->variable->is_managed() ? hipMemoryTypeManaged
                                                                : hipMemoryTypeDevice;
    return {type, is_registered ? mirror->device_address : mirror->address, mirror->size, mirror->flags};
  }
  if (region == nullptr || address == region->address + region->size) return {};
  const hipMemoryType type = region->kind != RegionKind::Shared ? hipMemoryTypeDevice
                             : region->flags.is_managed         ? hipMemoryTypeManaged
                                                                : hipMemoryTypeHost;
  return {type, region->address, region->size, region->flags.given};
}

Extent find_host_extent(const void* pointer) {
  const Extent extent = find_extent(pointer);
  if (extent.type != hipMemoryTypeHost && extent.type != hipMemoryTypeManaged)
    fail(hipErrorInvalidValue, "{} is not from hipHostMalloc or hipHostRegister", pointer);
  return extent;
}

// Only registered memory has another address on the device.
void* device_pointer_of(const void* pointer, const Extent& extent) {
  const uint64_t address = to_address(pointer);
  return to_pointer(extent.type == hipMemoryTypeHost ? to_device_address(address, VortexDevice::current())
                                                     : address);
}

hipPointerAttribute_t attributes_of(const void* pointer) {
  const Extent extent = find_extent(pointer);
  hipPointerAttribute_t attributes{};
  attributes.type = extent.type;
  attributes.device = extent.type == hipMemoryTypeUnregistered ? hipInvalidDeviceId : 0;
  attributes.isManaged = extent.type == hipMemoryTypeManaged ? 1 : 0;
  attributes.allocationFlags = extent.flags;
  if (extent.type != hipMemoryTypeUnregistered) attributes.devicePointer = device_pointer_of(pointer, extent);
  if (extent.type != hipMemoryTypeDevice)
    attributes.hostPointer = to_pointer(to_host_address(to_address(pointer)));
  return attributes;
}

void check_hint(const void* pointer, size_t size, int device) {
  if (device != hipCpuDeviceId) check_device_number(device);
  locate(pointer, size, true, "range");
}

}  // namespace
}  // namespace kernspect::hip

using namespace kernspect;
using namespace kernspect::hip;

hipError_t hipMalloc(void** pointer, size_t size) {
  return guarded(__func__, [&] { allocate(pointer, size, RegionKind::Allocated); });
}

hipError_t hipMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height) {
  return guarded(__func__, [&] {
    required(pointer) = nullptr;
    required(pitch) = 0;
    const hipPitchedPtr memory = allocate_rows({width, height, 1});
    *pointer = memory.ptr;
    *pitch = memory.pitch;
  });
}

hipError_t hipMalloc3D(hipPitchedPtr* pointer, hipExtent extent) {
  return guarded(__func__, [&] {
    required(pointer) = {};
    *pointer = allocate_rows(extent);
  });
}

hipError_t hipMallocManaged(void** pointer, size_t size, unsigned flags) {
  return guarded(__func__,
                 [&] { allocate(pointer, size, RegionKind::Shared, {.is_managed = true, .given = flags}); });
}

hipError_t hipHostMalloc(void** pointer, size_t size, unsigned flags) {
  return guarded(__func__, [&] { allocate_pinned(pointer, size, flags); });
}

hipError_t hipHostAlloc(void** pointer, size_t size, unsigned flags) {
  return guarded(__func__, [&] { allocate_pinned(pointer, size, flags); });
}

hipError_t hipMallocHost(void** pointer, size_t size) {
  return guarded(__func__, [&] { allocate_pinned(pointer, size, hipHostMallocDefault); });
}

hipError_t hipHostRegister(void* pointer, size_t size, unsigned flags) {
  return guarded(__func__, [&] {
    if (size == 0 || !is_readable(pointer, size))
      fail(hipErrorInvalidValue, "the host has no memory of {} at {}", count_of(size, "byte"), pointer);
    if (find_extent(pointer).type != hipMemoryTypeUnregistered)
      fail(hipErrorHostMemoryAlreadyRegistered, "kernels can already use the memory at {}", pointer);
    register_memory(to_address(pointer), size, flags);
  });
}

hipError_t hipHostUnregister(void* pointer) {
  return guarded(__func__, [&] { unregister_memory(to_address(pointer)); });
}

hipError_t hipHostGetFlags(unsigned* flags, void* pointer) {
  return guarded(__func__, [&] { required(flags) = find_host_extent(pointer).flags; });
}

hipError_t hipHostGetDevicePointer(void** device_pointer, void* pointer, unsigned) {
  return guarded(__func__,
                 [&] { required(device_pointer) = device_pointer_of(pointer, find_host_extent(pointer)); });
}

hipError_t hipFree(void* pointer) {
  return guarded(__func__, [&] { release(pointer, false); });
}

hipError_t hipFreeAsync(void* pointer, hipStream_t stream) {
  return in_stream(__func__, stream, [&] { release(pointer, false); });
}

hipError_t hipHostFree(void* pointer) {
  return guarded(__func__, [&] { release(pointer, true); });
}

hipError_t hipFreeHost(void* pointer) {
  return guarded(__func__, [&] { release(pointer, true); });
}

hipError_t hipMemGetInfo(size_t* available, size_t* total) {
  return guarded(__func__, [&] {
    required(available) = required(total) = VortexDevice::current().memory_size();
    for (const auto& [address, region] : VortexDevice::current().regions()) *available -= region.size;
  });
}

hipError_t hipMemGetAddressRange(hipDeviceptr_t* start, size_t* size, hipDeviceptr_t pointer) {
  return guarded(__func__, [&] {
    const Extent extent = find_extent(pointer);
    if (extent.type == hipMemoryTypeUnregistered)
      fail(hipErrorNotFound, "{} is not device memory, or was freed", pointer);
    if (start != nullptr) *start = to_pointer(extent.address);
    if (size != nullptr) *size = extent.size;
  });
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* pointer) {
  return guarded(__func__, [&] { required(attributes) = attributes_of(pointer); });
}

hipError_t hipMemPrefetchAsync(const void* pointer, size_t size, int device, hipStream_t stream) {
  return in_stream(__func__, stream, [&] { check_hint(pointer, size, device); });
}

hipError_t hipMemAdvise(const void* pointer, size_t size, hipMemoryAdvise advice, int device) {
  return guarded(__func__, [&] {
    const bool is_for_a_device =
        advice >= hipMemAdviseSetPreferredLocation && advice <= hipMemAdviseUnsetAccessedBy;
    if (!is_for_a_device && advice != hipMemAdviseSetReadMostly && advice != hipMemAdviseUnsetReadMostly &&
        advice != hipMemAdviseSetCoarseGrain && advice != hipMemAdviseUnsetCoarseGrain)
      fail(hipErrorInvalidValue, "{} is no hipMemoryAdvise", int{advice});
    check_hint(pointer, size, is_for_a_device ? device : 0);
  });
}

hipError_t hipStreamAttachMemAsync(hipStream_t stream, void* pointer, size_t size, unsigned) {
  return in_stream(__func__, stream, [&] { check_hint(pointer, size, 0); });
}
