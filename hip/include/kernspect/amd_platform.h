// What libraries for AMD's GPUs expect of the compiler, as far as rocPRIM and hipCUB need it. A program asks
// for this by defining __HIP_PLATFORM_AMD__, as those libraries require anyway. The device then passes for an
// AMD GPU with 32 lanes, whose instructions for lanes are built on our warp functions.
#pragma once

// The libraries count on HIP to include these.
#include <algorithm>
#include <chrono>
#include <tuple>

#include "warp_intrinsics.h"

// rocPRIM has a needless `template` keyword, which Clang 19 is the first to refuse.
#pragma clang diagnostic ignored "-Wmissing-template-arg-list-after-template-kw"

#undef __AMDGCN_WAVEFRONT_SIZE
#undef __AMDGCN_WAVEFRONT_SIZE__
#define __AMDGCN_WAVEFRONT_SIZE 32
#define __AMDGCN_WAVEFRONT_SIZE__ 32

// With these, the libraries use shuffles and plain accesses in place of AMD's DPP instructions and assembly.
#define ROCPRIM_DISABLE_DPP 1
#define ROCPRIM_DETAIL_USE_DPP 0
#define ROCPRIM_THREAD_LOAD_USE_CACHE_MODIFIERS 0
#define ROCPRIM_THREAD_STORE_USE_CACHE_MODIFIERS 0
#define HIPCUB_THREAD_LOAD_USE_CACHE_MODIFIERS 0
#define HIPCUB_THREAD_STORE_USE_CACHE_MODIFIERS 0

// The host's compilation knows AMD's builtins and will not have them defined, so they are renamed.
#define __builtin_amdgcn_mbcnt_lo __kernspect_count_below
#define __builtin_amdgcn_mbcnt_hi __kernspect_count_below_in_upper_half
#define __builtin_amdgcn_readlane __kernspect_read_lane
#define __builtin_amdgcn_readfirstlane __kernspect_read_first_lane
#define __builtin_amdgcn_ds_bpermute __kernspect_pull
#define __builtin_amdgcn_ds_permute __kernspect_push
#define __builtin_amdgcn_ds_swizzle __kernspect_swizzle
#define __builtin_amdgcn_mov_dpp __kernspect_move_by_dpp
#define __builtin_amdgcn_wave_barrier __kernspect_step
#define __builtin_amdgcn_s_barrier __syncthreads
#define __builtin_amdgcn_s_sleep __kernspect_wait
#define __builtin_amdgcn_s_waitcnt __kernspect_wait
#define __builtin_amdgcn_fence __kernspect_fence

__device__ inline unsigned __kernspect_count_below(unsigned mask, unsigned sum) {
  return sum + __popc(mask & __lanemask_lt());
}
__device__ inline unsigned __kernspect_count_below_in_upper_half(unsigned, unsigned sum) {
  return sum;
}
__device__ inline int __kernspect_read_lane(int value, int lane) {
  return __shfl(value, lane);
}
__device__ inline int __kernspect_read_first_lane(int value) {
  return __shfl(value, __ffsll(__activemask()) - 1);
}

// These two name a lane by four times its number.
__device__ inline int __kernspect_pull(int address, int value) {
  return __shfl(value, address >> 2);
}

// A lane gets the value of the highest lane that sent it one, or 0. It finds the senders one bit at a time.
__device__ inline int __kernspect_push(int address, int value) {
  unsigned senders = __activemask();
  for (unsigned bit = 1; bit < warpSize; bit *= 2) {
    const unsigned with_bit = __ballot((address >> 2 & bit) != 0);
    senders &= (__lane_id() & bit) != 0 ? with_bit : ~with_bit;
  }
  const int received = __shfl(value, warpSize - 1 - __clz(senders));
  return senders != 0 ? received : 0;
}

// The pattern has either four sources within each four lanes, or three masks to apply to a lane's number.
__device__ inline int __kernspect_swizzle(int value, unsigned pattern) {
  if (pattern >= 0xc000) __kernspect_fail_assertion("a swizzle is no rotation or FFT", __FILE__, __LINE__);
  const unsigned lane = __lane_id();
  const unsigned in_quad = (lane & ~3U) | (pattern >> 2 * (lane & 3) & 3);
  return __shfl(value, (pattern & 0x8000) != 0 ? in_quad : ((lane & pattern) | pattern >> 5) ^ pattern >> 10);
}

__device__ inline void __kernspect_wait(int) {
  __threadfence();
}
__device__ inline void __kernspect_fence(int, const char*) {
  __threadfence();
}

// The libraries mention what follows in templates, so it must be declared. To use it is an error.
#define KERNSPECT_LACKS(what) __attribute__((error("kernspect's HIP has no " what)))

KERNSPECT_LACKS("DPP instructions") __device__ int __kernspect_move_by_dpp(int, int, int, int, bool);

// NOLINTBEGIN(readability-identifier-naming): the names are HIP's
using hipTextureObject_t = struct __hip_texture*;
enum hipResourceType { hipResourceTypeLinear = 2 };
enum hipTextureReadMode { hipReadModeElementType };
struct hipChannelFormatDesc {};

struct hipResourceDesc {
  hipResourceType resType;
  struct {
    struct {
      void* devPtr;
      hipChannelFormatDesc desc;
      size_t sizeInBytes;
    } linear;
  } res;
};

struct hipTextureDesc {
  hipTextureReadMode readMode;
};

template <class T>
KERNSPECT_LACKS("textures")
hipChannelFormatDesc hipCreateChannelDesc();
KERNSPECT_LACKS("textures")
hipError_t hipCreateTextureObject(hipTextureObject_t*, const hipResourceDesc*, const hipTextureDesc*,
                                  const void*);
KERNSPECT_LACKS("textures") hipError_t hipDestroyTextureObject(hipTextureObject_t);
template <class T>
KERNSPECT_LACKS("textures")
__device__ T tex1Dfetch(hipTextureObject_t, int);
template <class T>
KERNSPECT_LACKS("textures")
__device__ void tex1Dfetch(T*, hipTextureObject_t, int);
// NOLINTEND(readability-identifier-naming)

#undef KERNSPECT_LACKS
