#include "dropin/api/mappings.hpp"

#include <fcntl.h>

#include "dropin/core/contexts.hpp"

namespace kernspect::dropin::api {
namespace {

void require_on_device(Location location) {
  if (location.type != kDeviceLocation) refuse_unsupported("virtual memory that is on the host");
  require_device(location.id);
}

// The address space changes under any kernel that is running, which a GPU may make its callers wait for too.
void wait_for_every_context() {
  std::vector<Context*> contexts;
  gpu().contexts.for_each([&contexts](Context& context) { contexts.push_back(&context); });
  for (Context* context : contexts) wait_for_all_work(*context);
}

void require_descriptor_type(int type, uint64_t flags) {
  require(type == kFileDescriptorHandle && flags == 0);
}

SharedFile::Ptr duplicate(void* descriptor) {
  return std::make_shared<const SharedFile>(
      ::fcntl(static_cast<int>(reinterpret_cast<intptr_t>(descriptor)), F_DUPFD_CLOEXEC, 0));
}

void store_duplicate(void* result, const SharedFile& file) {
  int& descriptor = given(static_cast<int*>(result));
  descriptor = ::fcntl(file.descriptor(), F_DUPFD_CLOEXEC, 0);
  require(descriptor >= 0, Status::ErrorOperatingSystem);
}

Address import_memory(const ShareableHandle& handle, MemoryKind kind) {
  const Context& context = working_context();
  const std::shared_ptr<uint8_t> bytes = map_shared(SharedFile::open(handle));
  const Address start = gpu().memory.space().reserve(handle.size, 1);
  gpu().memory.adopt({start, handle.size, kind, 0, context.handle}, bytes.get(), bytes);
  return start;
}

}  // namespace

void get_granularity(size_t* granule, const PhysicalProperties* properties, int) {
  require_on_device(given(properties).location);
  given(granule) = kMappingGranule;
}

// CUDA may pass over the address that is asked for, and we always do.
void reserve_addresses(Address* start, size_t size, size_t alignment, Address, uint64_t flags) {
  require(start != nullptr && flags == 0);
  *start = gpu().virtual_memory.reserve(size, alignment);
}

void free_addresses(Address start, size_t size) {
  gpu().virtual_memory.free(start, size);
}

void create_physical(Handle* handle, size_t size, const PhysicalProperties* properties, uint64_t flags) {
  require_on_device(given(properties).location);
  require(handle != nullptr && flags == 0 && size != 0 && size % kMappingGranule == 0);
  require(size <= gpu().memory.available(), Status::ErrorMemoryAllocation);
  *handle = gpu().virtual_memory.physical.add(
      std::make_shared<PhysicalMemory>(PhysicalMemory{nullptr, SharedFile::create(size), *properties}));
}

void release_physical(Handle handle) {
  Handles<PhysicalMemory>& all = gpu().virtual_memory.physical;
  if (--all.get(handle)->holds == 0) all.remove(handle);
}

void retain_physical(Handle* handle, Address address) {
  require(handle != nullptr);
  const std::shared_ptr<PhysicalMemory> physical = gpu().virtual_memory.mapping_at(address).physical;
  *handle = physical->holds++ == 0 ? gpu().virtual_memory.physical.add(physical) : physical->handle;
}

void get_physical_properties(PhysicalProperties* properties, Handle handle) {
  given(properties) = gpu().virtual_memory.physical.get(handle)->properties;
}

void map_physical(Address start, size_t size, size_t offset, Handle handle, uint64_t flags) {
  require(flags == 0);
  require(offset == 0, Status::ErrorNotSupported);
  gpu().virtual_memory.map(start, size, gpu().virtual_memory.physical.get(handle));
}

void unmap_physical(Address start, size_t size) {
  wait_for_every_context();
  gpu().virtual_memory.unmap(start, size);
}

void set_access(Address start, size_t size, const AccessDescription* accesses, size_t count) {
  wait_for_every_context();
  for (const AccessDescription& access : std::span(&given(accesses), count)) {
    require_on_device(access.location);
    gpu().virtual_memory.set_access(start, size, access.flags);
  }
}

void get_access(uint64_t* flags, const Location* location, Address address) {
  require_on_device(given(location));
  given(flags) = static_cast<uint64_t>(gpu().virtual_memory.mapping_at(address).access);
}

void export_physical(void* descriptor, Handle handle, int type, uint64_t flags) {
  const std::shared_ptr<PhysicalMemory> physical = gpu().virtual_memory.physical.get(handle);
  require_descriptor_type(type & physical->properties.handle_types, flags);
  store_duplicate(descriptor, *physical->file);
}

void import_physical(Handle* handle, void* descriptor, int type) {
  require_descriptor_type(type, 0);
  require(handle != nullptr);
  *handle = gpu().virtual_memory.physical.add(std::make_shared<PhysicalMemory>(
      PhysicalMemory{nullptr, duplicate(descriptor), {1, type, {kDeviceLocation, 0}}}));
}

// Memory is private to its process until this is asked, and then it moves into a file.
void share_memory(ShareableHandle* handle, Address address) {
  working_context();
  wait_for_every_context();
  const std::optional<Memory::Summary> found = gpu().memory.find(address);
  if (handle == nullptr || !found || found->kind != MemoryKind::Device || found->id == 0)
    refuse(Status::ErrorInvalidValue);
  if (found->shared) {
    *handle = *found->shared;
    return;
  }
  const SharedFile::Ptr file = SharedFile::create(found->size);
  const std::shared_ptr<uint8_t> bytes = map_shared(file);
  *handle = file->handle(found->size);
  gpu().memory.move(found->start, bytes.get(), bytes, *handle);
}

void open_shared_memory(Address* result, ShareableHandle handle, unsigned) {
  require(handle.process != static_cast<uint64_t>(::getpid()), Status::ErrorDeviceUninitialized);
  require(result != nullptr);
  *result = import_memory(handle, MemoryKind::Imported);
}

void close_shared_memory(Address address) {
  Context& context = working_context();
  gpu().memory.begin_free(address, {MemoryKind::Imported});
  wait_for_all_work(context);
  gpu().memory.end_free(address);
}

// Each allocation of a pool is shared by itself, so the pool's own descriptor is of an empty file.
void export_pool(void* descriptor, Handle pool, int type, uint64_t flags) {
  require_descriptor_type(type & gpu().pools.get(pool)->properties.handle_types, flags);
  store_duplicate(descriptor, *SharedFile::create(0));
}

void import_pool(Handle* pool, void* descriptor, int type, uint64_t flags) {
  require_descriptor_type(type, flags);
  require(pool != nullptr && duplicate(descriptor)->size() == 0);
  *pool = gpu().pools.add(std::make_shared<Pool>());
}

void export_pool_in_runtime(void* descriptor, Handle pool, int type, unsigned flags) {
  export_pool(descriptor, pool, type, flags);
}

void import_pool_in_runtime(Handle* pool, void* descriptor, int type, unsigned flags) {
  import_pool(pool, descriptor, type, flags);
}

void import_from_pool(Address* result, Handle pool, const ShareableHandle* handle) {
  gpu().pools.get(pool);
  require(result != nullptr);
  *result = import_memory(given(handle), MemoryKind::ImportedFromPool);
}

void share_event(ShareableHandle* handle, Handle event_handle) {
  const std::shared_ptr<Event> event = gpu().events.get(event_handle);
  require(event->shared != nullptr);
  given(handle) = event->shareable;
}

void open_shared_event(Handle* result, ShareableHandle handle) {
  const auto event =
      std::make_shared<Event>(Event{nullptr, &working_context(), kEventDisableTiming | kEventInterprocess});
  require(result != nullptr && handle.size == sizeof(SharedEventState));
  event->shared = std::reinterpret_pointer_cast<SharedEventState>(map_shared(SharedFile::open(handle)));
  event->shareable = handle;
  *result = gpu().events.add(event);
}

}  // namespace kernspect::dropin::api
