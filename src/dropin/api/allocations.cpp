#include "dropin/api/allocations.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "dropin/core/call.hpp"
#include "dropin/core/capture.hpp"
#include "dropin/core/streams.hpp"
#include "model/layout.hpp"

namespace kernspect::dropin::api {
namespace {

// Asked for no bytes, the runtime gives null. The driver refuses, unless it is asked for the host's memory.
void allocate_as(MemoryKind kind, Address* result, size_t size, unsigned flags) {
  const Context& context = working_context();
  given(result) = 0;
  require(size != 0 || current_call().is_of_runtime() || kind == MemoryKind::Pinned);
  if (size == 0) return;
  forbid_unsafe_call();
  *result = gpu().memory.allocate({0, size, kind, flags, context.handle});
}

// As on a GPU, a free waits for all work, which may be using the memory.
void free_as(std::initializer_list<MemoryKind> kinds, Address address) {
  Context& context = working_context();
  forbid_unsafe_call();
  if (address == 0) return;
  gpu().memory.begin_free(address, kinds);
  wait_for_all_work(context);
  gpu().memory.end_free(address);
}

Memory::Summary host_memory_at(Address address) {
  working_context();
  const std::optional<Memory::Summary> found = gpu().memory.find(address);
  if (!found || (found->kind != MemoryKind::Pinned && found->kind != MemoryKind::Registered))
    refuse(Status::ErrorInvalidValue);
  return *found;
}

bool is_host_range(Address address, size_t size) {
  const auto page = static_cast<Address>(::sysconf(_SC_PAGESIZE));
  return size < exec::kTebibyte && gpu().memory.type_of(address) != MemoryType::Device &&
         ::msync(reinterpret_cast<void*>(address / page * page), size + address % page, MS_ASYNC) == 0;
}

void require_managed(Address address, size_t size) {
  const std::optional<Memory::Summary> found = gpu().memory.find(address);
  require(found && found->kind == MemoryKind::Managed && size <= found->size - (address - found->start));
}

template <class T>
void store_as(void* place, T value) {
  require(place != nullptr);
  std::memcpy(place, &value, sizeof value);
}

// Stores one attribute of the allocation `found`. If there is none, most attributes are 0.
void store_pointer_attribute(void* place, PointerAttribute attribute, Address address,
                             const std::optional<Memory::Summary>& found) {
  constexpr int kNoDevice = -2;
  const Memory::Summary memory = found.value_or(Memory::Summary{});
  const MemoryType type = found ? gpu().memory.type_of(address) : MemoryType::Unregistered;
  const bool is_managed = type == MemoryType::Managed;
  using enum PointerAttribute;
  switch (attribute) {
    case Context: return store_as(place, memory.context);
    case MemoryType: return store_as(place, is_managed ? dropin::MemoryType::Device : type);
    case DevicePointer: return store_as(place, found ? address : 0);
    case HostPointer: return store_as(place, found && type != dropin::MemoryType::Device ? address : 0);

    case SyncMemops: return store_as(place, false);
    case IsManaged: return store_as(place, static_cast<uint32_t>(is_managed));
    case Mapped: return store_as(place, found.has_value());
    case BufferId: return store_as(place, memory.id);
    case DeviceOrdinal: return store_as(place, found ? 0 : kNoDevice);
    case RangeStart: return store_as(place, memory.start);
    case RangeSize: return store_as(place, memory.size);
  }
  refuse_unsupported(fmt::format("the pointer attribute {}", static_cast<int>(attribute)));
}

}  // namespace

void allocate(Address* result, size_t size) {
  allocate_as(MemoryKind::Device, result, size, 0);
}

void allocate_managed(Address* result, size_t size, unsigned flags) {
  require(flags == 1 || flags == 2);
  allocate_as(MemoryKind::Managed, result, size, flags);
}

void allocate_pinned_with_flags(Address* result, size_t size, unsigned flags) {
  require(flags < 8);
  allocate_as(MemoryKind::Pinned, result, size, flags);
}

void allocate_pinned(Address* result, size_t size) {
  allocate_pinned_with_flags(result, size, 0);
}

void allocate_pitched(Address* result, size_t* pitch, size_t width, size_t height) {
  constexpr size_t kPitchAlignment = 512;
  size_t size = 0;
  require(width < exec::kTebibyte, Status::ErrorMemoryAllocation);
  given(pitch) = align_up(width, kPitchAlignment);
  require(!__builtin_mul_overflow(*pitch, height, &size), Status::ErrorMemoryAllocation);
  allocate(result, size);
}

void allocate_pitched_elements(Address* result, size_t* pitch, size_t width, size_t height,
                               unsigned element_size) {
  require(element_size == 4 || element_size == 8 || element_size == 16);
  allocate_pitched(result, pitch, width, height);
}

void allocate_3d(PitchedPointer* result, Extent3 extent) {
  size_t rows = 0;
  require(!__builtin_mul_overflow(extent.y, extent.z, &rows), Status::ErrorMemoryAllocation);
  given(result) = {0, 0, extent.x, extent.y};
  allocate_pitched(&result->address, &result->pitch, extent.x, rows);
}

void free_memory(Address address) {
  free_as({MemoryKind::Device, MemoryKind::Managed, MemoryKind::OfGraph, MemoryKind::ImportedFromPool},
          address);
}

void free_pinned(Address address) {
  free_as({MemoryKind::Pinned}, address);
}

void register_host_memory(Address address, size_t size, unsigned flags) {
  const Context& context = working_context();
  forbid_unsafe_call();
  require(address != 0 && size != 0 && flags < 16 && is_host_range(address, size));
  const std::optional<Memory::Summary> found = gpu().memory.find(address);
  require(!found || found->kind == MemoryKind::Registered);
  require(!gpu().memory.overlaps(address, size), Status::ErrorHostMemoryAlreadyRegistered);
  gpu().memory.adopt({address, size, MemoryKind::Registered, flags, context.handle},
                     reinterpret_cast<uint8_t*>(address), nullptr, (flags & kRegisterReadOnly) != 0);
}

void unregister_host_memory(Address address) {
  const std::optional<Memory::Summary> found = gpu().memory.find(address);
  if (!found) refuse(Status::ErrorHostMemoryNotRegistered);
  require(found->start == address && found->kind == MemoryKind::Registered);
  free_as({MemoryKind::Registered}, address);
}

void get_device_pointer(Address* result, Address host, unsigned flags) {
  require(flags == 0);
  if (gpu().memory.type_of(host) != MemoryType::Managed) host_memory_at(host);
  given(result) = host;
}

// With unified addressing all of the host's pinned memory is mapped.
void get_host_flags(unsigned* flags, Address address) {
  constexpr unsigned kMapped = 2;
  given(flags) = host_memory_at(address).flags | kMapped;
}

void get_memory_info(size_t* available, size_t* total) {
  working_context();
  store_if_wanted(available, gpu().memory.available());
  store_if_wanted(total, gpu().memory.total());
}

void get_address_range(Address* start, size_t* size, Address address) {
  working_context();
  const std::optional<Memory::Summary> found = gpu().memory.find(address);
  if (!found) refuse(Status::ErrorSymbolNotFound);
  store_if_wanted(start, found->start);
  store_if_wanted(size, found->size);
}

void get_pointer_attributes(PointerAttributes* attributes, Address address) {
  constexpr int kNoDevice = -2;
  working_context();
  const MemoryType type =
      gpu().memory.find(address) ? gpu().memory.type_of(address) : MemoryType::Unregistered;
  const bool is_known = type != MemoryType::Unregistered;
  given(attributes) = {type, is_known ? 0 : kNoDevice, is_known ? address : 0,
                       type != MemoryType::Device ? address : 0};
}

void get_pointer_attribute(void* value, PointerAttribute attribute, Address address) {
  const std::optional<Memory::Summary> found = gpu().memory.find(address);
  require(found && (attribute != PointerAttribute::HostPointer ||
                    gpu().memory.type_of(address) != MemoryType::Device));
  store_pointer_attribute(value, attribute, address, found);
}

void get_several_pointer_attributes(unsigned count, const PointerAttribute* attributes, void** values,
                                    Address address) {
  require(attributes != nullptr && values != nullptr);
  const std::optional<Memory::Summary> found = gpu().memory.find(address);
  for (unsigned i = 0; i < count; ++i) store_pointer_attribute(values[i], attributes[i], address, found);
}

// Managed memory never moves here, so all that is left of advice and prefetching is their checks.
void advise(Address address, size_t size, int advice, Location location) {
  working_context();
  require_managed(address, size);
  require(advice >= 1 && advice <= 6 && size != 0);
  const bool has_location = advice == 3 || advice >= 5;
  if (has_location && location.type == kDeviceLocation) require_device(location.id);
}

void advise_for_device(Address address, size_t size, int advice, int device) {
  advise(address, size, advice, {device == -1 ? kHostLocation : kDeviceLocation, device});
}

void prefetch(Address address, size_t size, Location location, unsigned flags, Handle stream) {
  stream_for(stream);
  require_managed(address, size);
  require(flags == 0);
  if (location.type == kDeviceLocation) require_device(location.id);
}

void prefetch_to_device(Address address, size_t size, int device, Handle stream) {
  prefetch(address, size, {device == -1 ? kHostLocation : kDeviceLocation, device}, 0, stream);
}

void attach_memory(Handle stream, Address address, size_t size, unsigned flags) {
  stream_for(stream);
  require_managed(address, size);
  require(flags == 1 || flags == 2 || flags == 4);
}

}  // namespace kernspect::dropin::api
