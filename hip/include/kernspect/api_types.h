// The types and constants of <hip/hip_runtime_api.h>.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "../hip/hip_version.h"

// Each is a name, its value and its description.
#define KERNSPECT_HIP_ERRORS(X)                                                         \
  X(hipSuccess, 0, "no error")                                                          \
  X(hipErrorInvalidValue, 1, "invalid argument")                                        \
  X(hipErrorOutOfMemory, 2, "out of memory")                                            \
  X(hipErrorNotInitialized, 3, "the runtime could not start")                           \
  X(hipErrorDeinitialized, 4, "the runtime has shut down")                              \
  X(hipErrorInvalidConfiguration, 9, "invalid launch configuration")                    \
  X(hipErrorInvalidPitchValue, 12, "invalid pitch")                                     \
  X(hipErrorInvalidSymbol, 13, "not a device variable")                                 \
  X(hipErrorInvalidDevicePointer, 17, "not a device pointer")                           \
  X(hipErrorInvalidMemcpyDirection, 21, "invalid direction for a copy")                 \
  X(hipErrorInsufficientDriver, 35, "the driver is too old")                            \
  X(hipErrorMissingConfiguration, 52, "a kernel was called without <<<>>>")             \
  X(hipErrorInvalidDeviceFunction, 98, "not a kernel")                                  \
  X(hipErrorNoDevice, 100, "no device could be opened")                                 \
  X(hipErrorInvalidDevice, 101, "no such device")                                       \
  X(hipErrorInvalidImage, 200, "invalid kernel image")                                  \
  X(hipErrorInvalidContext, 201, "invalid context")                                     \
  X(hipErrorNoBinaryForGpu, 209, "no kernel image for this device")                     \
  X(hipErrorUnsupportedLimit, 215, "the device has no such limit")                      \
  X(hipErrorPeerAccessUnsupported, 217, "the devices cannot reach each other")          \
  X(hipErrorInvalidKernelFile, 218, "invalid kernel file")                              \
  X(hipErrorFileNotFound, 301, "file not found")                                        \
  X(hipErrorInvalidHandle, 400, "invalid handle")                                       \
  X(hipErrorNotFound, 500, "named symbol not found")                                    \
  X(hipErrorNotReady, 600, "not ready")                                                 \
  X(hipErrorIllegalAddress, 700, "a kernel accessed memory that it must not")           \
  X(hipErrorLaunchOutOfResources, 701, "too few resources for the launch")              \
  X(hipErrorLaunchTimeOut, 702, "a kernel ran out of time")                             \
  X(hipErrorPeerAccessAlreadyEnabled, 704, "peer access is already enabled")            \
  X(hipErrorPeerAccessNotEnabled, 705, "peer access is not enabled")                    \
  X(hipErrorAssert, 710, "an assertion failed in a kernel")                             \
  X(hipErrorHostMemoryAlreadyRegistered, 712, "the memory is already registered")       \
  X(hipErrorHostMemoryNotRegistered, 713, "the memory is not registered")               \
  X(hipErrorLaunchFailure, 719, "a kernel failed")                                      \
  X(hipErrorCooperativeLaunchTooLarge, 720, "too many blocks for a cooperative launch") \
  X(hipErrorNotSupported, 801, "not supported")                                         \
  X(hipErrorUnknown, 999, "unknown error")

#define KERNSPECT_HIP_ENUMERATOR(name, value, description) name = (value),
enum hipError_t : int {
  KERNSPECT_HIP_ERRORS(KERNSPECT_HIP_ENUMERATOR) hipErrorMemoryAllocation = hipErrorOutOfMemory,
  hipErrorInitializationError = hipErrorNotInitialized,
  hipErrorInvalidResourceHandle = hipErrorInvalidHandle,
};

enum hipMemcpyKind : int {
  hipMemcpyHostToHost,
  hipMemcpyHostToDevice,
  hipMemcpyDeviceToHost,
  hipMemcpyDeviceToDevice,
  hipMemcpyDefault,
};

enum hipLimit_t : int { hipLimitStackSize, hipLimitPrintfFifoSize, hipLimitMallocHeapSize };

// Each is a name, its value and the member of hipDeviceProp_t that answers it.
#define KERNSPECT_HIP_ATTRIBUTES(X)                                                       \
  X(hipDeviceAttributeEccEnabled, 0, ECCEnabled)                                          \
  X(hipDeviceAttributeAsyncEngineCount, 2, asyncEngineCount)                              \
  X(hipDeviceAttributeCanMapHostMemory, 3, canMapHostMemory)                              \
  X(hipDeviceAttributeClockRate, 5, clockRate)                                            \
  X(hipDeviceAttributeComputeMode, 6, computeMode)                                        \
  X(hipDeviceAttributeConcurrentKernels, 8, concurrentKernels)                            \
  X(hipDeviceAttributeConcurrentManagedAccess, 9, concurrentManagedAccess)                \
  X(hipDeviceAttributeCooperativeLaunch, 10, cooperativeLaunch)                           \
  X(hipDeviceAttributeCooperativeMultiDeviceLaunch, 11, cooperativeMultiDeviceLaunch)     \
  X(hipDeviceAttributeDeviceOverlap, 12, deviceOverlap)                                   \
  X(hipDeviceAttributeDirectManagedMemAccessFromHost, 13, directManagedMemAccessFromHost) \
  X(hipDeviceAttributeIntegrated, 16, integrated)                                         \
  X(hipDeviceAttributeIsMultiGpuBoard, 17, isMultiGpuBoard)                               \
  X(hipDeviceAttributeKernelExecTimeout, 18, kernelExecTimeoutEnabled)                    \
  X(hipDeviceAttributeL2CacheSize, 19, l2CacheSize)                                       \
  X(hipDeviceAttributeComputeCapabilityMajor, 23, major)                                  \
  X(hipDeviceAttributeManagedMemory, 24, managedMemory)                                   \
  X(hipDeviceAttributeMaxBlocksPerMultiProcessor, 25, maxBlocksPerMultiProcessor)         \
  X(hipDeviceAttributeMaxBlockDimX, 26, maxThreadsDim[0])                                 \
  X(hipDeviceAttributeMaxBlockDimY, 27, maxThreadsDim[1])                                 \
  X(hipDeviceAttributeMaxBlockDimZ, 28, maxThreadsDim[2])                                 \
  X(hipDeviceAttributeMaxGridDimX, 29, maxGridSize[0])                                    \
  X(hipDeviceAttributeMaxGridDimY, 30, maxGridSize[1])                                    \
  X(hipDeviceAttributeMaxGridDimZ, 31, maxGridSize[2])                                    \
  X(hipDeviceAttributeMaxThreadsPerBlock, 56, maxThreadsPerBlock)                         \
  X(hipDeviceAttributeMaxThreadsPerMultiProcessor, 57, maxThreadsPerMultiProcessor)       \
  X(hipDeviceAttributeMaxPitch, 58, memPitch)                                             \
  X(hipDeviceAttributeMemoryBusWidth, 59, memoryBusWidth)                                 \
  X(hipDeviceAttributeMemoryClockRate, 60, memoryClockRate)                               \
  X(hipDeviceAttributeComputeCapabilityMinor, 61, minor)                                  \
  X(hipDeviceAttributeMultiprocessorCount, 63, multiProcessorCount)                       \
  X(hipDeviceAttributePageableMemoryAccess, 65, pageableMemoryAccess)                     \
  X(hipDeviceAttributePciBusId, 67, pciBusID)                                             \
  X(hipDeviceAttributePciDeviceId, 68, pciDeviceID)                                       \
  X(hipDeviceAttributePciDomainID, 69, pciDomainID)                                       \
  X(hipDeviceAttributeMaxRegistersPerBlock, 71, regsPerBlock)                             \
  X(hipDeviceAttributeMaxRegistersPerMultiprocessor, 72, regsPerMultiprocessor)           \
  X(hipDeviceAttributeMaxSharedMemoryPerBlock, 74, sharedMemPerBlock)                     \
  X(hipDeviceAttributeSharedMemPerBlockOptin, 75, sharedMemPerBlockOptin)                 \
  X(hipDeviceAttributeSharedMemPerMultiprocessor, 76, sharedMemPerMultiprocessor)         \
  X(hipDeviceAttributeStreamPrioritiesSupported, 78, streamPrioritiesSupported)           \
  X(hipDeviceAttributeTextureAlignment, 81, textureAlignment)                             \
  X(hipDeviceAttributeTotalConstantMemory, 83, totalConstMem)                             \
  X(hipDeviceAttributeUnifiedAddressing, 85, unifiedAddressing)                           \
  X(hipDeviceAttributeWarpSize, 87, warpSize)                                             \
  X(hipDeviceAttributeMemoryPoolsSupported, 88, memoryPoolsSupported)                     \
  X(hipDeviceAttributeClockInstructionRate, 10000, clockInstructionRate)                  \
  X(hipDeviceAttributeMaxSharedMemoryPerMultiprocessor, 10002, maxSharedMemoryPerMultiProcessor)

enum hipDeviceAttribute_t : int { KERNSPECT_HIP_ATTRIBUTES(KERNSPECT_HIP_ENUMERATOR) };
#undef KERNSPECT_HIP_ENUMERATOR

enum hipComputeMode : int {
  hipComputeModeDefault,
  hipComputeModeExclusive,
  hipComputeModeProhibited,
  hipComputeModeExclusiveProcess
};

enum hipFuncCache_t : int {
  hipFuncCachePreferNone,
  hipFuncCachePreferShared,
  hipFuncCachePreferL1,
  hipFuncCachePreferEqual
};

enum hipSharedMemConfig : int {
  hipSharedMemBankSizeDefault,
  hipSharedMemBankSizeFourByte,
  hipSharedMemBankSizeEightByte
};

enum hipFuncAttribute : int {
  hipFuncAttributeMaxDynamicSharedMemorySize = 8,
  hipFuncAttributePreferredSharedMemoryCarveout
};

enum hipFunction_attribute : int {
  HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
  HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
  HIP_FUNC_ATTRIBUTE_CONST_SIZE_BYTES,
  HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
  HIP_FUNC_ATTRIBUTE_NUM_REGS,
  HIP_FUNC_ATTRIBUTE_PTX_VERSION,
  HIP_FUNC_ATTRIBUTE_BINARY_VERSION,
  HIP_FUNC_ATTRIBUTE_CACHE_MODE_CA,
  HIP_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
  HIP_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
};

// A module is compiled already, so only the logs matter, and they are left empty.
enum hipJitOption : int {
  hipJitOptionMaxRegisters,
  hipJitOptionThreadsPerBlock,
  hipJitOptionWallTime,
  hipJitOptionInfoLogBuffer,
  hipJitOptionInfoLogBufferSizeBytes,
  hipJitOptionErrorLogBuffer,
  hipJitOptionErrorLogBufferSizeBytes,
  hipJitOptionOptimizationLevel,
  hipJitOptionTargetFromContext,
  hipJitOptionTarget,
  hipJitOptionFallbackStrategy,
  hipJitOptionGenerateDebugInfo,
  hipJitOptionLogVerbose,
  hipJitOptionGenerateLineInfo,
  hipJitOptionCacheMode,
};

enum hipMemoryType : int {
  hipMemoryTypeUnregistered,
  hipMemoryTypeHost,
  hipMemoryTypeDevice,
  hipMemoryTypeManaged,
  hipMemoryTypeArray = 10,
  hipMemoryTypeUnified
};

enum hipMemoryAdvise : int {
  hipMemAdviseSetReadMostly = 1,
  hipMemAdviseUnsetReadMostly,
  hipMemAdviseSetPreferredLocation,
  hipMemAdviseUnsetPreferredLocation,
  hipMemAdviseSetAccessedBy,
  hipMemAdviseUnsetAccessedBy,
  hipMemAdviseSetCoarseGrain = 100,
  hipMemAdviseUnsetCoarseGrain,
};

enum hipMemPoolAttr : int {
  hipMemPoolReuseFollowEventDependencies = 1,
  hipMemPoolReuseAllowOpportunistic,
  hipMemPoolReuseAllowInternalDependencies,
  hipMemPoolAttrReleaseThreshold,
  hipMemPoolAttrReservedMemCurrent,
  hipMemPoolAttrReservedMemHigh,
  hipMemPoolAttrUsedMemCurrent,
  hipMemPoolAttrUsedMemHigh,
};

enum hipMemAllocationType : int { hipMemAllocationTypeInvalid, hipMemAllocationTypePinned };
enum hipMemAllocationHandleType : int { hipMemHandleTypeNone, hipMemHandleTypePosixFileDescriptor };
enum hipMemLocationType : int { hipMemLocationTypeInvalid, hipMemLocationTypeDevice };

struct hipMemLocation {
  hipMemLocationType type;
  int id;
};

struct hipMemPoolProps {
  hipMemAllocationType allocType;
  hipMemAllocationHandleType handleTypes;
  hipMemLocation location;
  void* win32SecurityAttributes;
  unsigned char reserved[64];
};

struct dim3 {
  uint32_t x, y, z;

  constexpr dim3(uint32_t width = 1, uint32_t height = 1, uint32_t depth = 1)
      : x(width), y(height), z(depth) {}
};

struct hipDeviceArch_t {
  unsigned hasGlobalInt32Atomics : 1, hasGlobalFloatAtomicExch : 1, hasSharedInt32Atomics : 1;
  unsigned hasSharedFloatAtomicExch : 1, hasFloatAtomicAdd : 1, hasGlobalInt64Atomics : 1;
  unsigned hasSharedInt64Atomics : 1, hasDoubles : 1, hasWarpVote : 1, hasWarpBallot : 1, hasWarpShuffle : 1;
  unsigned hasFunnelShift : 1, hasThreadFenceSystem : 1, hasSyncThreadsExt : 1, hasSurfaceFuncs : 1;
  unsigned has3dGrid : 1, hasDynamicParallelism : 1;
};

// What the device has no figure for is 0.
struct hipDeviceProp_t {
  char name[256];
  char gcnArchName[256];  // "rv32" or "rv64"
  size_t totalGlobalMem, sharedMemPerBlock, totalConstMem;
  int warpSize, maxThreadsPerBlock, maxThreadsDim[3], maxGridSize[3];
  int multiProcessorCount, maxThreadsPerMultiProcessor, regsPerBlock;
  int major, minor, clockRate, memoryClockRate, memoryBusWidth, l2CacheSize;
  int canMapHostMemory, managedMemory, concurrentKernels, cooperativeLaunch, integrated;
  int maxBlocksPerMultiProcessor, regsPerMultiprocessor, computeMode, clockInstructionRate;
  int pciDomainID, pciBusID, pciDeviceID, isMultiGpuBoard, isLargeBar, asicRevision, gcnArch;
  int asyncEngineCount, deviceOverlap, cooperativeMultiDeviceLaunch, kernelExecTimeoutEnabled, ECCEnabled;
  int unifiedAddressing, concurrentManagedAccess, directManagedMemAccessFromHost, pageableMemoryAccess;
  int streamPrioritiesSupported, memoryPoolsSupported, tccDriver;
  hipDeviceArch_t arch;
  size_t sharedMemPerBlockOptin, sharedMemPerMultiprocessor, maxSharedMemoryPerMultiProcessor;
  size_t memPitch, textureAlignment, texturePitchAlignment;
  int maxTexture1D, maxTexture2D[2], maxTexture3D[3];
  int reserved[22];
};

// As for the device, what is not known of a kernel is 0.
struct hipFuncAttributes {
  int binaryVersion, cacheModeCA;
  size_t constSizeBytes, localSizeBytes;
  int maxDynamicSharedSizeBytes, maxThreadsPerBlock, numRegs, preferredShmemCarveout, ptxVersion;
  size_t sharedSizeBytes;
};

struct hipPointerAttribute_t {
  union {
    hipMemoryType type;
    hipMemoryType memoryType;  // its name before HIP 6
  };
  int device;
  void* devicePointer;
  void* hostPointer;
  int isManaged;
  unsigned allocationFlags;
};

// Widths, pitches and positions along a row count bytes.
struct hipExtent {
  size_t width, height, depth;
};

struct hipPos {
  size_t x, y, z;
};

struct hipPitchedPtr {
  void* ptr;
  size_t pitch, xsize, ysize;
};

// The device has no texture arrays, so both arrays must be null.
struct hipMemcpy3DParms {
  struct hipArray* srcArray;
  hipPos srcPos;
  hipPitchedPtr srcPtr;
  struct hipArray* dstArray;
  hipPos dstPos;
  hipPitchedPtr dstPtr;
  hipExtent extent;
  hipMemcpyKind kind;
};

// NOLINTBEGIN(readability-identifier-naming): HIP's names
inline hipExtent make_hipExtent(size_t width, size_t height, size_t depth) {
  return {width, height, depth};
}
inline hipPos make_hipPos(size_t x, size_t y, size_t z) {
  return {x, y, z};
}
inline hipPitchedPtr make_hipPitchedPtr(void* pointer, size_t pitch, size_t width, size_t height) {
  return {pointer, pitch, width, height};
}
// NOLINTEND(readability-identifier-naming)

struct hipKernelArgumentMetadata {
  size_t offset;
  size_t size;
  size_t alignment;
  int is_pointer;
};

using hipStream_t = struct ihipStream_t*;
using hipEvent_t = struct ihipEvent_t*;
using hipModule_t = struct ihipModule_t*;
using hipFunction_t = struct ihipModuleSymbol_t*;
using hipCtx_t = struct ihipCtx_t*;
using hipMemPool_t = struct ihipMemPoolHandle_t*;
using hipDevice_t = int;
using hipDeviceptr_t = void*;
using hipHostFn_t = void (*)(void* data);
using hipStreamCallback_t = void (*)(hipStream_t stream, hipError_t status, void* data);

// Macros, because programs pass hipStreamDefault where a stream is wanted.
#define hipStreamDefault 0
#define hipStreamNonBlocking 1
#define hipStreamLegacy (reinterpret_cast<hipStream_t>(1))
#define hipStreamPerThread (reinterpret_cast<hipStream_t>(2))
#define hipEventDefault 0
#define hipEventBlockingSync 1
#define hipEventDisableTiming 2
#define hipEventReleaseToDevice 0x40000000
#define hipEventReleaseToSystem 0x80000000
#define hipHostMallocDefault 0
#define hipHostMallocPortable 1
#define hipHostMallocMapped 2
#define hipHostMallocWriteCombined 4
#define hipHostMallocNumaUser 0x20000000
#define hipHostMallocCoherent 0x40000000
#define hipHostMallocNonCoherent 0x80000000
#define hipHostAllocDefault hipHostMallocDefault
#define hipHostAllocPortable hipHostMallocPortable
#define hipHostAllocMapped hipHostMallocMapped
#define hipHostAllocWriteCombined hipHostMallocWriteCombined
#define hipHostRegisterDefault 0
#define hipHostRegisterPortable 1
#define hipHostRegisterMapped 2
#define hipMemAttachGlobal 1
#define hipMemAttachHost 2
#define hipMemAttachSingle 4
#define hipDeviceScheduleAuto 0
#define hipDeviceScheduleSpin 1
#define hipDeviceScheduleYield 2
#define hipDeviceScheduleBlockingSync 4
#define hipDeviceScheduleMask 7
#define hipDeviceMapHost 8
#define hipDeviceLmemResizeToMax 16
#define hipOccupancyDefault 0
#define hipOccupancyDisableCachingOverride 1
#define hipCpuDeviceId (-1)
#define hipInvalidDeviceId (-2)
#define HIP_LAUNCH_PARAM_BUFFER_POINTER ((void*)1)
#define HIP_LAUNCH_PARAM_BUFFER_SIZE ((void*)2)
#define HIP_LAUNCH_PARAM_END ((void*)3)
#define HIP_SYMBOL(name) name
