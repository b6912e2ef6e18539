// The mathematics and the intrinsics that every kernel can call with no header of its own.
#pragma once

#include "../hip/hip_common.h"
#include "c_math.h"
#include "float_intrinsics.h"
#include "integer_intrinsics.h"
#include "special_math.h"
#include "warp_intrinsics.h"

#if defined(__HIP_PLATFORM_AMD__) || defined(__HIP_PLATFORM_HCC__)
#include "amd_platform.h"
#endif
