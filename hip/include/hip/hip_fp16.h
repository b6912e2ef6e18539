// IEEE 754's 16-bit float as __half, and pairs of it as __half2. Any C++17 compiler can use this.
#pragma once

#include "../kernspect/float16_arithmetic.h"
#include "hip_runtime.h"

// NOLINTBEGIN(readability-identifier-naming): the names are HIP's
struct __half_raw {
  union {
#ifdef __HIP__
    _Float16 data;
#endif
    unsigned short x;
  };
};

struct alignas(4) __half2_raw {
  unsigned short x, y;
};
// NOLINTEND(readability-identifier-naming)

#define KERNSPECT_ONE __half
#define KERNSPECT_TWO __half2
#define KERNSPECT_ONE_RAW __half_raw
#define KERNSPECT_TWO_RAW __half2_raw
#define KERNSPECT_FORMAT kernspect_detail::HalfFormat
#define KERNSPECT_NATIVE _Float16
#define KERNSPECT_NAME(before, after) before##half##after
#ifdef __HIP_NO_HALF_CONVERSIONS__
#define KERNSPECT_HAS_CONVERSIONS 0
#else
#define KERNSPECT_HAS_CONVERSIONS 1
#endif
#ifdef __HIP_NO_HALF_OPERATORS__
#define KERNSPECT_HAS_OPERATORS 0
#else
#define KERNSPECT_HAS_OPERATORS 1
#endif
#include "../kernspect/float16_types.h"
// The functions need the types, so the order of these two matters.
#include "../kernspect/float16_functions.h"

using half = __half;
using half2 = __half2;

KERNSPECT_ANYWHERE __half2 __half2half2(__half a) {
  return {a, a};
}

#define HIPRT_ZERO_FP16 __ushort_as_half(0x0000)
#define HIPRT_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define HIPRT_ONE_FP16 __ushort_as_half(0x3c00)
#define HIPRT_MIN_DENORM_FP16 __ushort_as_half(0x0001)
#define HIPRT_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define HIPRT_INF_FP16 __ushort_as_half(0x7c00)
#define HIPRT_NAN_FP16 __ushort_as_half(0x7fff)
