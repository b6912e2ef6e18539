// The upper half of a float as __hip_bfloat16, and pairs of it as __hip_bfloat162. Any C++17 compiler can use
// this. HIP's older type of the same format is in hip_bfloat16.h.
#pragma once

#include "../kernspect/float16_arithmetic.h"
#include "hip_runtime.h"

// NOLINTBEGIN(readability-identifier-naming): the names are HIP's
struct __hip_bfloat16_raw {
  unsigned short x;
};

struct alignas(4) __hip_bfloat162_raw {
  unsigned short x, y;
};
// NOLINTEND(readability-identifier-naming)

#define KERNSPECT_ONE __hip_bfloat16
#define KERNSPECT_TWO __hip_bfloat162
#define KERNSPECT_ONE_RAW __hip_bfloat16_raw
#define KERNSPECT_TWO_RAW __hip_bfloat162_raw
#define KERNSPECT_FORMAT kernspect_detail::BfloatFormat
#define KERNSPECT_NATIVE __bf16
#define KERNSPECT_NAME(before, after) before##bfloat16##after
#define KERNSPECT_HAS_CONVERSIONS 1
#define KERNSPECT_HAS_OPERATORS 1
#include "../kernspect/float16_types.h"
// The functions need the types, so the order of these two matters.
#include "../kernspect/float16_functions.h"

KERNSPECT_ANYWHERE __hip_bfloat162 __bfloat162bfloat162(__hip_bfloat16 a) {
  return {a, a};
}

#define HIPRT_ZERO_BF16 __ushort_as_bfloat16(0x0000)
#define HIPRT_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define HIPRT_ONE_BF16 __ushort_as_bfloat16(0x3f80)
#define HIPRT_MIN_DENORM_BF16 __ushort_as_bfloat16(0x0001)
#define HIPRT_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define HIPRT_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define HIPRT_NAN_BF16 __ushort_as_bfloat16(0x7fff)
