// Allocation in a stream, and the pools that it draws on. All work has ended when its call returns, so memory
// is free at once and a pool holds none back. A pool only keeps its settings and counts what it has handed
// out.
#include <algorithm>

#include "hip/runtime/status.hpp"
#include "hip/runtime/streams.hpp"
#include "hip/runtime/vortex_device.hpp"

namespace kernspect::hip {
namespace {

struct Pool {
  std::array<int, 3> reuses = {1, 1, 1};  // the attributes from hipMemPoolReuseFollowEventDependencies on
  uint64_t release_threshold = 0;
  uint64_t most_reserved = 0;
  uint64_t most_used = 0;
};

struct Pools {
  hipMemPool_t standard = static_cast<hipMemPool_t>(new_handle());
  hipMemPool_t current = standard;
  std::map<hipMemPool_t, Pool> all = {{standard, {}}};
};

// It is never destroyed, since a program's own destructors may still allocate.
Pools& pools() {
  static auto* const kPools = new Pools;
  return *kPools;
}

Pool& find_pool(hipMemPool_t handle) {
  const auto found = pools().all.find(handle);
  if (found == pools().all.end()) fail(hipErrorInvalidValue, "the pool was not created, or was destroyed");
  return found->second;
}

void allocate_from(hipMemPool_t handle, void** pointer, size_t size) {
  Pool& pool = find_pool(handle);
  required(pointer) = nullptr;
  if (size == 0) return;
  *pointer = to_pointer(VortexDevice::current().allocate(size, RegionKind::Allocated, {.pool = handle}));
  const uint64_t used = VortexDevice::current().bytes_from(handle);
  pool.most_used = std::max(pool.most_used, used);
  pool.most_reserved = std::max(pool.most_reserved, used);
}

// Null unless the attribute is one of those that are an int.
int* find_switch(Pool& pool, hipMemPoolAttr attribute) {
  const auto index = static_cast<size_t>(attribute - hipMemPoolReuseFollowEventDependencies);
  return index < pool.reuses.size() ? &pool.reuses[index] : nullptr;
}

uint64_t& amount_of(Pool& pool, hipMemPoolAttr attribute) {
  if (attribute == hipMemPoolAttrReleaseThreshold) return pool.release_threshold;
  if (attribute == hipMemPoolAttrReservedMemHigh) return pool.most_reserved;
  if (attribute == hipMemPoolAttrUsedMemHigh) return pool.most_used;
  fail(hipErrorInvalidValue, "{} is no attribute that a pool keeps", int{attribute});
}

}  // namespace
}  // namespace kernspect::hip

using namespace kernspect::hip;

hipError_t hipMallocAsync(void** pointer, size_t size, hipStream_t stream) {
  return in_stream(__func__, stream, [&] { allocate_from(pools().current, pointer, size); });
}

hipError_t hipMallocFromPoolAsync(void** pointer, size_t size, hipMemPool_t pool, hipStream_t stream) {
  return in_stream(__func__, stream, [&] { allocate_from(pool, pointer, size); });
}

hipError_t hipDeviceGetDefaultMemPool(hipMemPool_t* pool, int device) {
  return guarded(__func__, [&] {
    check_device_number(device);
    required(pool) = pools().standard;
  });
}

hipError_t hipDeviceGetMemPool(hipMemPool_t* pool, int device) {
  return guarded(__func__, [&] {
    check_device_number(device);
    required(pool) = pools().current;
  });
}

hipError_t hipDeviceSetMemPool(int device, hipMemPool_t pool) {
  return guarded(__func__, [&] {
    check_device_number(device);
    find_pool(pool);
    pools().current = pool;
  });
}

hipError_t hipMemPoolCreate(hipMemPool_t* pool, const hipMemPoolProps* properties) {
  return guarded(__func__, [&] {
    check_device_number(required(properties).location.id);
    if (properties->handleTypes != hipMemHandleTypeNone)
      fail(hipErrorNotSupported, "a pool cannot be shared with another process");
    required(pool) = static_cast<hipMemPool_t>(new_handle());
    pools().all[*pool] = {};
  });
}

// What it has handed out stays valid until that is freed.
hipError_t hipMemPoolDestroy(hipMemPool_t pool) {
  return guarded(__func__, [&] {
    find_pool(pool);
    if (pool == pools().standard) fail(hipErrorInvalidValue, "the default pool cannot be destroyed");
    if (pool == pools().current) pools().current = pools().standard;
    pools().all.erase(pool);
  });
}

hipError_t hipMemPoolTrimTo(hipMemPool_t pool, size_t) {
  return guarded(__func__, [&] { find_pool(pool); });
}

hipError_t hipMemPoolGetAttribute(hipMemPool_t pool, hipMemPoolAttr attribute, void* value) {
  return guarded(__func__, [&] {
    if (const int* setting = find_switch(find_pool(pool), attribute)) {
      required(static_cast<int*>(value)) = *setting;
      return;
    }
    const bool is_current =
        attribute == hipMemPoolAttrReservedMemCurrent || attribute == hipMemPoolAttrUsedMemCurrent;
    required(static_cast<uint64_t*>(value)) =
        is_current ? VortexDevice::current().bytes_from(pool) : amount_of(find_pool(pool), attribute);
  });
}

hipError_t hipMemPoolSetAttribute(hipMemPool_t pool, hipMemPoolAttr attribute, void* value) {
  return guarded(__func__, [&] {
    if (int* setting = find_switch(find_pool(pool), attribute)) {
      *setting = required(static_cast<const int*>(value));
      return;
    }
    uint64_t& amount = amount_of(find_pool(pool), attribute);
    const uint64_t wanted = required(static_cast<const uint64_t*>(value));
    if (attribute != hipMemPoolAttrReleaseThreshold && wanted != 0)
      fail(hipErrorInvalidValue, "a high-water mark can only be set to 0");
    amount = wanted;
  });
}
