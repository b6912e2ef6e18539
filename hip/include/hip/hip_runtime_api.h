// The host's side of HIP, as far as kernspect's runtime has it. Any C++17 compiler can use this.
// All work is done by the time that a call returns, whatever its stream.
#ifndef KERNSPECT_HIP_RUNTIME_API_H
#define KERNSPECT_HIP_RUNTIME_API_H

#include <stddef.h>
#include <stdint.h>

// Each is a name, its value and its description.
#define KERNSPECT_HIP_ERRORS(X)                                                         \
  X(hipSuccess, 0, "no error")                                                          \
  X(hipErrorInvalidValue, 1, "invalid argument")                                        \
  X(hipErrorOutOfMemory, 2, "out of memory")                                            \
  X(hipErrorNotInitialized, 3, "the runtime could not start")                           \
  X(hipErrorInvalidConfiguration, 9, "invalid launch configuration")                    \
  X(hipErrorInvalidPitchValue, 12, "invalid pitch")                                     \
  X(hipErrorInvalidSymbol, 13, "not a device variable")                                 \
  X(hipErrorInvalidDevicePointer, 17, "not a device pointer")                           \
  X(hipErrorInvalidMemcpyDirection, 21, "invalid direction for a copy")                 \
  X(hipErrorMissingConfiguration, 52, "a kernel was called without <<<>>>")             \
  X(hipErrorInvalidDeviceFunction, 98, "not a kernel")                                  \
  X(hipErrorNoDevice, 100, "no device could be opened")                                 \
  X(hipErrorInvalidDevice, 101, "no such device")                                       \
  X(hipErrorInvalidImage, 200, "invalid kernel image")                                  \
  X(hipErrorNoBinaryForGpu, 209, "no kernel image for this device")                     \
  X(hipErrorUnsupportedLimit, 215, "the device has no such limit")                      \
  X(hipErrorInvalidHandle, 400, "invalid stream or event")                              \
  X(hipErrorNotReady, 600, "not ready")                                                 \
  X(hipErrorIllegalAddress, 700, "a kernel accessed memory that it must not")           \
  X(hipErrorLaunchOutOfResources, 701, "too few resources for the launch")              \
  X(hipErrorLaunchTimeOut, 702, "a kernel ran out of time")                             \
  X(hipErrorAssert, 710, "an assertion failed in a kernel")                             \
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
#undef KERNSPECT_HIP_ENUMERATOR

enum hipMemcpyKind : int {
  hipMemcpyHostToHost,
  hipMemcpyHostToDevice,
  hipMemcpyDeviceToHost,
  hipMemcpyDeviceToDevice,
  hipMemcpyDefault,
};

enum hipLimit_t : int { hipLimitStackSize, hipLimitPrintfFifoSize, hipLimitMallocHeapSize };

enum hipDeviceAttribute_t : int {
  hipDeviceAttributeMaxBlockDimX = 26,
  hipDeviceAttributeMaxBlockDimY,
  hipDeviceAttributeMaxBlockDimZ,
  hipDeviceAttributeMaxGridDimX,
  hipDeviceAttributeMaxGridDimY,
  hipDeviceAttributeMaxGridDimZ,
  hipDeviceAttributeMaxThreadsPerBlock = 56,
  hipDeviceAttributeMultiprocessorCount = 63,
  hipDeviceAttributeMaxSharedMemoryPerBlock = 74,
  hipDeviceAttributeWarpSize = 87,
};

struct dim3 {
  uint32_t x, y, z;

  constexpr dim3(uint32_t width = 1, uint32_t height = 1, uint32_t depth = 1)
      : x(width), y(height), z(depth) {}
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
  int reserved[64];
};

struct hipKernelArgumentMetadata {
  size_t offset;
  size_t size;
  size_t alignment;
  int is_pointer;
};

using hipStream_t = struct ihipStream_t*;
using hipEvent_t = struct ihipEvent_t*;
using hipDeviceptr_t = void*;
using hipHostFn_t = void (*)(void* data);
using hipStreamCallback_t = void (*)(hipStream_t stream, hipError_t status, void* data);

// Macros, because programs pass hipStreamDefault where a stream is wanted.
#define hipStreamDefault 0
#define hipStreamNonBlocking 1
#define hipStreamPerThread (reinterpret_cast<hipStream_t>(2))
#define hipEventDefault 0
#define hipEventBlockingSync 1
#define hipEventDisableTiming 2
#define hipHostMallocDefault 0
#define hipHostMallocPortable 1
#define hipHostMallocMapped 2
#define hipHostMallocWriteCombined 4
#define hipMemAttachGlobal 1
#define HIP_SYMBOL(name) name

#pragma GCC visibility push(default)
extern "C" {

const char* hipGetErrorName(hipError_t error);
const char* hipGetErrorString(hipError_t error);
hipError_t hipGetLastError();
hipError_t hipPeekAtLastError();

hipError_t hipInit(unsigned flags);
hipError_t hipGetDeviceCount(int* count);
hipError_t hipGetDevice(int* device);
hipError_t hipSetDevice(int device);
hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device);
hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device);
hipError_t hipDeviceGetLimit(size_t* value, hipLimit_t limit);
hipError_t hipDeviceSetLimit(hipLimit_t limit, size_t value);
hipError_t hipDeviceSynchronize();
hipError_t hipDeviceReset();

hipError_t hipMalloc(void** pointer, size_t size);
hipError_t hipMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height);
hipError_t hipMallocManaged(void** pointer, size_t size, unsigned flags = hipMemAttachGlobal);
hipError_t hipHostMalloc(void** pointer, size_t size, unsigned flags = hipHostMallocDefault);
hipError_t hipHostGetDevicePointer(void** device_pointer, void* pointer, unsigned flags);
hipError_t hipFree(void* pointer);
hipError_t hipHostFree(void* pointer);
hipError_t hipMemGetInfo(size_t* available, size_t* total);

hipError_t hipMemcpy(void* to, const void* from, size_t size, hipMemcpyKind kind);
hipError_t hipMemcpyAsync(void* to, const void* from, size_t size, hipMemcpyKind kind,
                          hipStream_t stream = nullptr);
hipError_t hipMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                       size_t height, hipMemcpyKind kind);
hipError_t hipMemset(void* to, int byte, size_t size);
hipError_t hipMemsetAsync(void* to, int byte, size_t size, hipStream_t stream = nullptr);

// Sizes and offsets are those of the host's layout of the variable.
hipError_t hipGetSymbolAddress(void** pointer, const void* symbol);
hipError_t hipGetSymbolSize(size_t* size, const void* symbol);
hipError_t hipMemcpyToSymbol(const void* symbol, const void* from, size_t size, size_t offset = 0,
                             hipMemcpyKind kind = hipMemcpyHostToDevice);
hipError_t hipMemcpyFromSymbol(void* to, const void* symbol, size_t size, size_t offset = 0,
                               hipMemcpyKind kind = hipMemcpyDeviceToHost);
hipError_t hipMemcpyToSymbolAsync(const void* symbol, const void* from, size_t size, size_t offset,
                                  hipMemcpyKind kind, hipStream_t stream = nullptr);
hipError_t hipMemcpyFromSymbolAsync(void* to, const void* symbol, size_t size, size_t offset,
                                    hipMemcpyKind kind, hipStream_t stream = nullptr);

hipError_t hipStreamCreate(hipStream_t* stream);
hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags);
hipError_t hipStreamDestroy(hipStream_t stream);
hipError_t hipStreamSynchronize(hipStream_t stream);
hipError_t hipStreamQuery(hipStream_t stream);
hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags = 0);
hipError_t hipStreamAddCallback(hipStream_t stream, hipStreamCallback_t callback, void* data, unsigned flags);
hipError_t hipLaunchHostFunc(hipStream_t stream, hipHostFn_t function, void* data);

hipError_t hipEventCreate(hipEvent_t* event);
hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags);
hipError_t hipEventDestroy(hipEvent_t event);
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream = nullptr);
hipError_t hipEventSynchronize(hipEvent_t event);
hipError_t hipEventQuery(hipEvent_t event);
hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop);

// `kernel` is a __global__ function, or the handle from a stub. `arguments` point to values of the host's.
hipError_t hipLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared = 0,
                           hipStream_t stream = nullptr);

// What Clang turns <<<>>> into.
hipError_t __hipPushCallConfiguration(dim3 grid, dim3 block, size_t shared = 0, hipStream_t stream = nullptr);
hipError_t __hipPopCallConfiguration(dim3* grid, dim3* block, size_t* shared, hipStream_t* stream);

hipError_t __hipRegisterFunctionWithMetadata(void** function_address, const char* kernel_name,
                                             const void* kernel_binary, size_t kernel_size, size_t num_args,
                                             const hipKernelArgumentMetadata* arg_metadata);
}
#pragma GCC visibility pop

template <class T>
hipError_t hipMalloc(T** pointer, size_t size) {
  return hipMalloc((void**)pointer, size);
}

template <class T>
hipError_t hipMallocPitch(T** pointer, size_t* pitch, size_t width, size_t height) {
  return hipMallocPitch((void**)pointer, pitch, width, height);
}

template <class T>
hipError_t hipMallocManaged(T** pointer, size_t size, unsigned flags = hipMemAttachGlobal) {
  return hipMallocManaged((void**)pointer, size, flags);
}

template <class T>
hipError_t hipHostMalloc(T** pointer, size_t size, unsigned flags = hipHostMallocDefault) {
  return hipHostMalloc((void**)pointer, size, flags);
}

template <class... Parameters>
hipError_t hipLaunchKernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, void** arguments,
                           size_t shared = 0, hipStream_t stream = nullptr) {
  return hipLaunchKernel((const void*)kernel, grid, block, arguments, shared, stream);
}

// A symbol is a variable itself or, if it is no lvalue, its address.
template <class T>
hipError_t hipGetSymbolAddress(void** pointer, T& symbol) {
  return hipGetSymbolAddress(pointer, (const void*)__builtin_addressof(symbol));
}

template <class T>
hipError_t hipGetSymbolSize(size_t* size, T& symbol) {
  return hipGetSymbolSize(size, (const void*)__builtin_addressof(symbol));
}

template <class T>
hipError_t hipMemcpyToSymbol(T& symbol, const void* from, size_t size, size_t offset = 0,
                             hipMemcpyKind kind = hipMemcpyHostToDevice) {
  return hipMemcpyToSymbol((const void*)__builtin_addressof(symbol), from, size, offset, kind);
}

template <class T>
hipError_t hipMemcpyFromSymbol(void* to, T& symbol, size_t size, size_t offset = 0,
                               hipMemcpyKind kind = hipMemcpyDeviceToHost) {
  return hipMemcpyFromSymbol(to, (const void*)__builtin_addressof(symbol), size, offset, kind);
}

template <class T>
hipError_t hipMemcpyToSymbolAsync(T& symbol, const void* from, size_t size, size_t offset, hipMemcpyKind kind,
                                  hipStream_t stream = nullptr) {
  return hipMemcpyToSymbolAsync((const void*)__builtin_addressof(symbol), from, size, offset, kind, stream);
}

template <class T>
hipError_t hipMemcpyFromSymbolAsync(void* to, T& symbol, size_t size, size_t offset, hipMemcpyKind kind,
                                    hipStream_t stream = nullptr) {
  return hipMemcpyFromSymbolAsync(to, (const void*)__builtin_addressof(symbol), size, offset, kind, stream);
}

#endif
