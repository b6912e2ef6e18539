#include "dropin/api/pools.hpp"

#include "dropin/core/capture.hpp"
#include "dropin/core/checks.hpp"
#include "dropin/core/streams.hpp"

namespace kernspect::dropin::api {
namespace {

constexpr int kLastPoolFlag = 3;
constexpr int kReleaseThreshold = 4;
constexpr int kFirstPoolUsage = 5;
constexpr int kLastPoolUsage = 8;

// Each kind of usage has two attributes, the second of which is its highest value.
uint64_t read_usage(const Usage& usage, int index) {
  return index % 2 == 0 ? usage.now : usage.highest;
}

void reset_usage(Usage& usage, int index, const void* value) {
  require(index % 2 == 1 && given(static_cast<const uint64_t*>(value)) == 0);
  usage.highest = usage.now.load();
}

}  // namespace

// The memory is there at once, which no correct program can tell. It is the free that waits for its turn.
void allocate_from_pool(Address* result, size_t size, Handle pool_handle, Handle stream_handle) {
  const StreamPtr stream = stream_for(stream_handle);
  const std::shared_ptr<Pool> pool = gpu().pools.get(pool_handle);
  Memory& memory = gpu().memory;
  given(result) = 0;
  if (size == 0) return;
  if (stream->capture) {
    *result = memory.allocate({.size = size, .kind = MemoryKind::OfGraph, .usage = gpu().graph_usage});
    return enqueue(stream, AllocateCommand{*result, size});
  }
  forbid_unsafe_call();
  const uint64_t most = pool->properties.max_size != 0 ? pool->properties.max_size : memory.total();
  require(size <= most, Status::ErrorMemoryAllocation);
  // Frees that are still queued may make room.
  if (size > memory.available() || pool->usage->now + size > most) wait_for_all_work(*stream->context);
  require(pool->usage->now + size <= most, Status::ErrorMemoryAllocation);
  *result = memory.allocate({.size = size, .usage = pool->usage});
}

void allocate_in_stream(Address* result, size_t size, Handle stream) {
  allocate_from_pool(result, size, gpu().current_pool->handle, stream);
}

void free_in_stream(Address address, Handle stream_handle) {
  const StreamPtr stream = stream_for(stream_handle);
  if (address == 0) return;
  const std::optional<Memory::Summary> found = gpu().memory.find(address);
  require(!stream->capture || !found || found->kind == MemoryKind::OfGraph);
  gpu().memory.begin_free(address, {MemoryKind::Device, MemoryKind::OfGraph, MemoryKind::ImportedFromPool});
  enqueue(stream, FreeCommand{address, site_for_races()});
}

void create_pool(Handle* pool, const PoolProperties* properties) {
  if (given(properties).location.type != kDeviceLocation) refuse_unsupported("a pool of the host's memory");
  require_device(properties->location.id);
  require(pool != nullptr && (properties->handle_types & ~kFileDescriptorHandle) == 0);
  *pool = gpu().pools.add(std::make_shared<Pool>(Pool{nullptr, *properties}));
}

void destroy_pool(Handle handle) {
  const std::shared_ptr<Pool> pool = gpu().pools.get(handle);
  require(pool != gpu().default_pool);
  if (pool == gpu().current_pool) gpu().current_pool = gpu().default_pool;
  gpu().pools.remove(handle);
}

void get_default_pool(Handle* pool, int device) {
  require_device(device);
  given(pool) = gpu().default_pool->handle;
}

void get_current_pool(Handle* pool, int device) {
  require_device(device);
  given(pool) = gpu().current_pool->handle;
}

void set_current_pool(int device, Handle pool) {
  require_device(device);
  gpu().current_pool = gpu().pools.get(pool);
}

void get_pool_attribute(Handle handle, int attribute, void* value) {
  const std::shared_ptr<Pool> pool = gpu().pools.get(handle);
  require(attribute >= 1 && attribute <= kLastPoolUsage);
  if (attribute <= kLastPoolFlag) {
    given(static_cast<int*>(value)) =
        static_cast<int>(pool->settings.try_emplace(attribute, 1).first->second);
  } else {
    given(static_cast<uint64_t*>(value)) = attribute == kReleaseThreshold
                                               ? pool->settings[attribute]
                                               : read_usage(*pool->usage, attribute - kFirstPoolUsage);
  }
}

void set_pool_attribute(Handle handle, int attribute, void* value) {
  const std::shared_ptr<Pool> pool = gpu().pools.get(handle);
  require(attribute >= 1 && attribute <= kLastPoolUsage);
  if (attribute >= kFirstPoolUsage) return reset_usage(*pool->usage, attribute - kFirstPoolUsage, value);
  pool->settings[attribute] = attribute == kReleaseThreshold ? given(static_cast<const uint64_t*>(value))
                                                             : given(static_cast<const uint32_t*>(value));
}

void trim_pool(Handle pool, size_t) {
  gpu().pools.get(pool);
}

// A pool's own device always has access.
void get_pool_access(int* flags, Handle pool, const Location* location) {
  constexpr int kReadAndWrite = 3;
  gpu().pools.get(pool);
  if (given(location).type == kDeviceLocation) require_device(location->id);
  given(flags) = location->type == kDeviceLocation ? kReadAndWrite : 0;
}

void set_pool_access(Handle pool, const AccessDescription* accesses, size_t count) {
  for (const AccessDescription& access : std::span(&given(accesses), count)) {
    int flags = 0;
    get_pool_access(&flags, pool, &access.location);
    require(access.flags == flags, Status::ErrorInvalidDevice);
  }
}

void get_graph_memory_attribute(int device, int attribute, void* value) {
  require_device(device);
  require(attribute >= 0 && attribute < 4);
  given(static_cast<uint64_t*>(value)) = read_usage(*gpu().graph_usage, attribute);
}

void set_graph_memory_attribute(int device, int attribute, void* value) {
  require_device(device);
  require(attribute >= 0 && attribute < 4);
  reset_usage(*gpu().graph_usage, attribute, value);
}

void trim_graph_memory(int device) {
  require_device(device);
}

}  // namespace kernspect::dropin::api
