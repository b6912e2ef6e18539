// A thread's indices, and the ways in which it meets the others of its block and its warp.
#pragma once

#include "device_calls.h"

// They are constant for as long as one thread runs, and the runtime sets them whenever it switches.
extern __device__ const dim3 threadIdx __asm__("__kernspect_thread_index");
extern __device__ const dim3 blockIdx __asm__("__kernspect_block_index");
extern __device__ const dim3 blockDim __asm__("__kernspect_block_size");
extern __device__ const dim3 gridDim __asm__("__kernspect_grid_size");
constexpr int warpSize = kernspect_detail::kWarpSize;

#define hipThreadIdx_x (threadIdx.x)
#define hipThreadIdx_y (threadIdx.y)
#define hipThreadIdx_z (threadIdx.z)
#define hipBlockIdx_x (blockIdx.x)
#define hipBlockIdx_y (blockIdx.y)
#define hipBlockIdx_z (blockIdx.z)
#define hipBlockDim_x (blockDim.x)
#define hipBlockDim_y (blockDim.y)
#define hipBlockDim_z (blockDim.z)
#define hipGridDim_x (gridDim.x)
#define hipGridDim_y (gridDim.y)
#define hipGridDim_z (gridDim.z)

__device__ inline void __syncthreads() {
  __kernspect_barrier(false);
}
__device__ inline int __syncthreads_count(int condition) {
  return __kernspect_barrier(condition != 0).agreed;
}
__device__ inline int __syncthreads_or(int condition) {
  return __syncthreads_count(condition) != 0;
}
__device__ inline int __syncthreads_and(int condition) {
  return __syncthreads_count(condition == 0) == 0;
}

// One thread runs at a time, so a fence has only the compiler to hold back.
__device__ inline void __threadfence() {
  __kernspect_poll();
}
__device__ inline void __threadfence_block() {
  __kernspect_poll();
}
__device__ inline void __threadfence_system() {
  __kernspect_poll();
}

__device__ inline unsigned __lane_id() {
  return __kernspect_lane();
}

// The runtime tells which lanes are together by the address of their call, so each use must be a call
// of its own.
#define KERNSPECT_WARP_FUNCTION __device__ __forceinline__

namespace kernspect_detail {

template <class T>
KERNSPECT_WARP_FUNCTION uint64_t bits_of(T value) {
  static_assert(sizeof(T) <= sizeof(uint64_t), "lanes exchange at most 8 bytes at once");
  uint64_t bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  return bits;
}

template <class T>
KERNSPECT_WARP_FUNCTION T shuffle(uint64_t mask, T value, uint32_t source) {
  const uint64_t bits = __kernspect_warp(WarpOperation::Shuffle, mask, bits_of(value), source);
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

// A warp is split into segments of `width` lanes. A lane with no source in reach keeps its own value.
__device__ inline uint32_t lane_at(int index, uint32_t width) {
  return (__lane_id() & ~(width - 1)) | (index & (width - 1));
}

__device__ inline uint32_t lane_above(uint32_t distance, uint32_t width) {
  const uint32_t lane = __lane_id();
  return distance <= (lane & (width - 1)) ? lane - distance : lane;
}

__device__ inline uint32_t lane_below(uint32_t distance, uint32_t width) {
  const uint32_t lane = __lane_id();
  return distance < width - (lane & (width - 1)) ? lane + distance : lane;
}

__device__ inline uint32_t lane_across(int flipped, uint32_t width) {
  const uint32_t lane = __lane_id();
  return (lane ^ flipped) <= (lane | (width - 1)) ? lane ^ flipped : lane;
}

KERNSPECT_WARP_FUNCTION uint64_t ballot(uint64_t mask, bool condition) {
  return __kernspect_warp(WarpOperation::Ballot, mask, condition, 0);
}

// HIP's masks have 64 bits, of which a warp of 32 uses the lower.
constexpr uint64_t named_lanes(unsigned long long mask) {
  return static_cast<uint32_t>(mask);
}

}  // namespace kernspect_detail

#define KERNSPECT_SHUFFLE(name, Index, find_source)                                    \
  template <class T>                                                                   \
  KERNSPECT_WARP_FUNCTION T name(T value, Index index, int width = warpSize) {         \
    using namespace kernspect_detail;                                                  \
    return shuffle(kLanesThatArrive, value, find_source(index, width));                \
  }                                                                                    \
  template <class T>                                                                   \
  KERNSPECT_WARP_FUNCTION T name##_sync(unsigned long long mask, T value, Index index, \
                                        int width = warpSize) {                        \
    using namespace kernspect_detail;                                                  \
    return shuffle(named_lanes(mask), value, find_source(index, width));               \
  }

KERNSPECT_SHUFFLE(__shfl, int, lane_at)
KERNSPECT_SHUFFLE(__shfl_up, unsigned, lane_above)
KERNSPECT_SHUFFLE(__shfl_down, unsigned, lane_below)
KERNSPECT_SHUFFLE(__shfl_xor, int, lane_across)
#undef KERNSPECT_SHUFFLE

KERNSPECT_WARP_FUNCTION unsigned long long __ballot(int condition) {
  return kernspect_detail::ballot(kernspect_detail::kLanesThatArrive, condition != 0);
}

KERNSPECT_WARP_FUNCTION unsigned long long __ballot_sync(unsigned long long mask, int condition) {
  return kernspect_detail::ballot(kernspect_detail::named_lanes(mask), condition != 0);
}

KERNSPECT_WARP_FUNCTION int __any(int condition) {
  return __ballot(condition) != 0;
}
KERNSPECT_WARP_FUNCTION int __all(int condition) {
  return __ballot(condition == 0) == 0;
}
KERNSPECT_WARP_FUNCTION unsigned long long __activemask() {
  return __ballot(1);
}
KERNSPECT_WARP_FUNCTION void __syncwarp(unsigned long long mask = ~0ULL) {
  __ballot_sync(mask, 1);
}

KERNSPECT_WARP_FUNCTION int __any_sync(unsigned long long mask, int condition) {
  return __ballot_sync(mask, condition) != 0;
}

KERNSPECT_WARP_FUNCTION int __all_sync(unsigned long long mask, int condition) {
  return __ballot_sync(mask, condition == 0) == 0;
}

template <class T>
KERNSPECT_WARP_FUNCTION unsigned long long __match_any_sync(unsigned long long mask, T value) {
  using namespace kernspect_detail;
  return __kernspect_warp(WarpOperation::Match, named_lanes(mask), bits_of(value), 0);
}

#undef KERNSPECT_WARP_FUNCTION
