// The mathematics and the intrinsics that every kernel can call with no header of its own.
#pragma once

#include "../hip/hip_common.h"
#include "c_math.h"
#include "clocks.h"
#include "float_intrinsics.h"
#include "integer_intrinsics.h"
#include "special_math.h"
#include "warp_intrinsics.h"

#if defined(__HIP_PLATFORM_AMD__) || defined(__HIP_PLATFORM_HCC__)
#include "amd_platform.h"
#endif

// Loads with a hint for the cache, which Vortex has no way to take.
#define KERNSPECT_LOAD(name)            \
  template <class T>                    \
  __device__ T name(const T* address) { \
    return *address;                    \
  }
KERNSPECT_LOAD(__ldca)
KERNSPECT_LOAD(__ldcg)
KERNSPECT_LOAD(__ldcs)
#undef KERNSPECT_LOAD
