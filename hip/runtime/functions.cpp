// What a program can ask and say about a kernel: its attributes, and how many of its blocks fit on a core.
#include <algorithm>

#include "hip/runtime/launch.hpp"
#include "hip/runtime/marshal.hpp"
#include "hip/runtime/placement.hpp"
#include "hip/runtime/settings.hpp"
#include "hip/runtime/status.hpp"
#include "hip/runtime/streams.hpp"
#include "kernspect/device_calls.h"

namespace kernspect::hip {
namespace {

constexpr int kWarp = kernspect_detail::kWarpSize;

int most_threads(const DeviceFunction& function) {
  const uint64_t limit = vortex_limits().threads_per_block;
  const std::optional<Dim3>& bound = function.kernel->max_threads;
  return static_cast<int>(bound ? std::min(bound->volume(), limit) : limit);
}

hipFuncAttributes attributes_of(const DeviceFunction& function) {
  hipFuncAttributes attributes{};
  attributes.maxThreadsPerBlock = most_threads(function);
  attributes.maxDynamicSharedSizeBytes = static_cast<int>(vortex_limits().shared_memory);
  attributes.sharedSizeBytes = kernel_facts(function).shared_bytes;
  return attributes;
}

int attribute_of(const hipFuncAttributes& all, hipFunction_attribute attribute) {
  switch (attribute) {
    case HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return all.maxThreadsPerBlock;
    case HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return static_cast<int>(all.sharedSizeBytes);
    case HIP_FUNC_ATTRIBUTE_CONST_SIZE_BYTES: return static_cast<int>(all.constSizeBytes);
    case HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: return static_cast<int>(all.localSizeBytes);
    case HIP_FUNC_ATTRIBUTE_NUM_REGS: return all.numRegs;
    case HIP_FUNC_ATTRIBUTE_PTX_VERSION: return all.ptxVersion;
    case HIP_FUNC_ATTRIBUTE_BINARY_VERSION: return all.binaryVersion;
    case HIP_FUNC_ATTRIBUTE_CACHE_MODE_CA: return all.cacheModeCA;
    case HIP_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: return all.maxDynamicSharedSizeBytes;
    case HIP_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT: return all.preferredShmemCarveout;
  }
  fail(hipErrorInvalidValue, "{} is no hipFunction_attribute", int{attribute});
}

// As on AMD's GPUs, any kernel may have all of the shared memory without asking, so there is nothing to keep.
void check_attribute(const DeviceFunction& function, hipFuncAttribute attribute, int value) {
  const bool is_size = attribute == hipFuncAttributeMaxDynamicSharedMemorySize;
  if (!is_size && attribute != hipFuncAttributePreferredSharedMemoryCarveout)
    fail(hipErrorInvalidValue, "{} is no hipFuncAttribute", int{attribute});
  const int least = is_size ? 0 : -1;
  const int most = is_size ? attributes_of(function).maxDynamicSharedSizeBytes : 100;
  if (value < least || value > most)
    fail(hipErrorInvalidValue, "the attribute is from {} to {}, and cannot be {}", least, most, value);
}

// Returns 0 for a block that cannot be launched. Each of a core's warps runs one block at a time, but blocks
// that wait for each other take turns, and then memory decides how many there can be.
int blocks_per_core(const DeviceFunction& function, int block, size_t shared) {
  if (block <= 0) fail(hipErrorInvalidValue, "a block cannot have {} threads", block);
  if (block > most_threads(function) || shared > vortex_limits().shared_memory) return 0;
  const VortexDevice& device = VortexDevice::current();
  const Machine& machine = device.machine();
  const uint32_t resident =
      most_resident_blocks(function, static_cast<uint32_t>(block), device) / machine.cores;
  const bool take_turns = (kernel_facts(function).traits & kWaitsForOthers) != 0;
  return static_cast<int>(take_turns ? resident : std::clamp(resident, 1U, machine.warps));
}

// Tries whole warps from the largest block down, and keeps the first size with the most threads on a core.
// `shared_for` is the caller's code, so it runs outside the runtime's lock.
hipError_t find_best_block(const char* name, int* grid, int* block, const void* kernel,
                           const std::function<size_t(int)>& shared_for, int largest) {
  int cores = 0;
  hipError_t error = guarded(name, [&] {
    required(grid) = required(block) = 0;
    if (largest < 0) fail(hipErrorInvalidValue, "a block cannot have {} threads", largest);
    const int most = most_threads(find_function(kernel));
    largest = largest == 0 ? most : std::min(largest, most);
    cores = static_cast<int>(VortexDevice::current().machine().cores);
  });
  for (int size = largest; size > 0 && error == hipSuccess; size = (size - 1) / kWarp * kWarp) {
    const size_t shared = shared_for(size);
    error = guarded(name, [&] {
      const int blocks = blocks_per_core(find_function(kernel), size, shared) * cores;
      if (blocks * size <= *grid * *block) return;
      *grid = blocks;
      *block = size;
    });
  }
  return error;
}

hipError_t count_blocks(const char* name, int* blocks, const void* kernel, int block, size_t shared) {
  return guarded(name, [&] { required(blocks) = blocks_per_core(find_function(kernel), block, shared); });
}

}  // namespace
}  // namespace kernspect::hip

using namespace kernspect;
using namespace kernspect::hip;

hipError_t hipFuncGetAttributes(hipFuncAttributes* attributes, const void* kernel) {
  return guarded(__func__, [&] { required(attributes) = attributes_of(find_function(kernel)); });
}

hipError_t hipFuncGetAttribute(int* value, hipFunction_attribute attribute, hipFunction_t function) {
  return guarded(__func__, [&] {
    required(value) = attribute_of(attributes_of(find_module_function(function)), attribute);
  });
}

hipError_t hipFuncSetAttribute(const void* kernel, hipFuncAttribute attribute, int value) {
  return guarded(__func__, [&] { check_attribute(find_function(kernel), attribute, value); });
}

hipError_t hipFuncSetCacheConfig(const void* kernel, hipFuncCache_t preference) {
  return guarded(__func__, [&] {
    find_function(kernel);
    check_preference(preference);
  });
}

hipError_t hipFuncSetSharedMemConfig(const void* kernel, hipSharedMemConfig preference) {
  return guarded(__func__, [&] {
    find_function(kernel);
    check_preference(preference);
  });
}

hipError_t hipGetFuncBySymbol(hipFunction_t* function, const void* kernel) {
  return guarded(__func__, [&] {
    find_function(kernel);
    required(function) = static_cast<hipFunction_t>(const_cast<void*>(kernel));
  });
}

hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel, int block,
                                                        size_t shared) {
  return count_blocks(__func__, blocks, kernel, block, shared);
}

hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* kernel, int block,
                                                                 size_t shared, unsigned) {
  return count_blocks(__func__, blocks, kernel, block, shared);
}

hipError_t hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, hipFunction_t function, int block,
                                                              size_t shared) {
  return count_blocks(__func__, blocks, function, block, shared);
}

hipError_t hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, hipFunction_t function,
                                                                       int block, size_t shared, unsigned) {
  return count_blocks(__func__, blocks, function, block, shared);
}

hipError_t hipOccupancyMaxPotentialBlockSize(int* grid, int* block, const void* kernel, size_t shared,
                                             int largest_block) {
  return find_best_block(__func__, grid, block, kernel, [shared](int) { return shared; }, largest_block);
}

hipError_t hipModuleOccupancyMaxPotentialBlockSize(int* grid, int* block, hipFunction_t function,
                                                   size_t shared, int largest_block) {
  return find_best_block(__func__, grid, block, function, [shared](int) { return shared; }, largest_block);
}

hipError_t hipModuleOccupancyMaxPotentialBlockSizeWithFlags(int* grid, int* block, hipFunction_t function,
                                                            size_t shared, int largest_block, unsigned) {
  return find_best_block(__func__, grid, block, function, [shared](int) { return shared; }, largest_block);
}

hipError_t __kernspectBestBlockSize(int* grid, int* block, const void* kernel,
                                    size_t (*shared_for)(void* data, int block), void* data,
                                    int largest_block) {
  return find_best_block(
      "hipOccupancyMaxPotentialBlockSizeVariableSMem", grid, block, kernel,
      [=](int size) { return shared_for(data, size); }, largest_block);
}

hipError_t hipLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                      unsigned shared, hipStream_t stream) {
  return in_stream(__func__, stream, [&] {
    launch_kernel(find_function(kernel), arguments,
                  {Dim3{grid.x, grid.y, grid.z}, Dim3{block.x, block.y, block.z}, shared},
                  LaunchKind::Cooperative);
  });
}
