// HIP for Vortex: the language's keywords and, under Clang's HIP mode, the device's functions.
#pragma once

#define __HIP_PLATFORM_VORTEX__ 1

#ifdef __HIP__
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __attribute__((managed))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#ifdef __HIP_DEVICE_COMPILE__
// The section is how kernels are told from other functions in the finished file.
#define __global__ __attribute__((global, section("hip_kernels")))
#else
#define __global__ __attribute__((global))
#endif
#else
#define __host__
#define __device__
#endif

#define __forceinline__ inline __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))

#include "hip_runtime_api.h"
#include "hip_vector_types.h"

#ifdef __HIP__
#include "../kernspect/atomics.h"
#include "../kernspect/entry.h"
#include "../kernspect/library.h"
#include "../kernspect/threads.h"
// This one builds on the others, and is the first to include <math.h>.
#include "../kernspect/device_library.h"

#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];

// The second macro takes a kernel whose name has commas, once HIP_KERNEL_NAME has been expanded.
#define hipLaunchKernelGGL(kernel, ...) KERNSPECT_LAUNCH((kernel), __VA_ARGS__)
#define KERNSPECT_LAUNCH(kernel, grid, block, shared, stream, ...) \
  kernel<<<(grid), (block), (shared), (stream)>>>(__VA_ARGS__)  // NOLINT(bugprone-macro-parentheses)
#endif
