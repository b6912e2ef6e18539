// The overloads of <hip/hip_runtime_api.h> that take typed pointers, kernels and variables.
#pragma once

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

template <class T>
hipError_t hipHostAlloc(T** pointer, size_t size, unsigned flags = hipHostMallocDefault) {
  return hipHostAlloc((void**)pointer, size, flags);
}

template <class T>
hipError_t hipMallocHost(T** pointer, size_t size) {
  return hipMallocHost((void**)pointer, size);
}

template <class T>
hipError_t hipMallocAsync(T** pointer, size_t size, hipStream_t stream) {
  return hipMallocAsync((void**)pointer, size, stream);
}

template <class T>
hipError_t hipMallocFromPoolAsync(T** pointer, size_t size, hipMemPool_t pool, hipStream_t stream) {
  return hipMallocFromPoolAsync((void**)pointer, size, pool, stream);
}

template <class T>
hipError_t hipHostGetDevicePointer(T** pointer, void* on_host, unsigned flags) {
  return hipHostGetDevicePointer((void**)pointer, on_host, flags);
}

template <class... Parameters>
hipError_t hipLaunchKernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, void** arguments,
                           size_t shared = 0, hipStream_t stream = nullptr) {
  return hipLaunchKernel((const void*)kernel, grid, block, arguments, shared, stream);
}

template <class... Parameters>
hipError_t hipLaunchCooperativeKernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, void** arguments,
                                      unsigned shared = 0, hipStream_t stream = nullptr) {
  return hipLaunchCooperativeKernel((const void*)kernel, grid, block, arguments, shared, stream);
}

template <class... Parameters>
hipError_t hipFuncGetAttributes(hipFuncAttributes* attributes, void (*kernel)(Parameters...)) {
  return hipFuncGetAttributes(attributes, (const void*)kernel);
}

template <class... Parameters>
hipError_t hipFuncSetAttribute(void (*kernel)(Parameters...), hipFuncAttribute attribute, int value) {
  return hipFuncSetAttribute((const void*)kernel, attribute, value);
}

template <class... Parameters>
hipError_t hipFuncSetCacheConfig(void (*kernel)(Parameters...), hipFuncCache_t preference) {
  return hipFuncSetCacheConfig((const void*)kernel, preference);
}

template <class... Parameters>
hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, void (*kernel)(Parameters...), int block,
                                                        size_t shared) {
  return hipOccupancyMaxActiveBlocksPerMultiprocessor(blocks, (const void*)kernel, block, shared);
}

template <class... Parameters>
hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, void (*kernel)(Parameters...),
                                                                 int block, size_t shared,
                                                                 unsigned flags = hipOccupancyDefault) {
  return hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, (const void*)kernel, block, shared,
                                                               flags);
}

template <class... Parameters>
hipError_t hipOccupancyMaxPotentialBlockSize(int* grid, int* block, void (*kernel)(Parameters...),
                                             size_t shared = 0, int largest_block = 0) {
  return hipOccupancyMaxPotentialBlockSize(grid, block, (const void*)kernel, shared, largest_block);
}

template <class Kernel>
hipError_t hipOccupancyMaxPotentialBlockSizeWithFlags(int* grid, int* block, Kernel kernel, size_t shared = 0,
                                                      int largest_block = 0, unsigned = hipOccupancyDefault) {
  return hipOccupancyMaxPotentialBlockSize(grid, block, (const void*)kernel, shared, largest_block);
}

template <class Kernel, class Function>
hipError_t hipOccupancyMaxPotentialBlockSizeVariableSMem(int* grid, int* block, Kernel kernel,
                                                         Function shared_for, int largest_block = 0) {
  const auto call = [](void* data, int size) -> size_t { return (*static_cast<Function*>(data))(size); };
  return __kernspectBestBlockSize(grid, block, (const void*)kernel, call, &shared_for, largest_block);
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
