// A thread's indices, and the ways in which it meets the others of its block and its warp.
#pragma once

#include "device_calls.h"

// These are never defined. The compiler's pass replaces each by the running thread's own.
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
  __kernspect_barrier();
}
__device__ inline int __syncthreads_count(int condition) {
  return __kernspect_count(condition != 0);
}
__device__ inline int __syncthreads_or(int condition) {
  return __syncthreads_count(condition) != 0;
}
__device__ inline int __syncthreads_and(int condition) {
  return __syncthreads_count(condition == 0) == 0;
}

__device__ inline void __threadfence() {
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
}
__device__ inline void __threadfence_system() {
  __threadfence();
}

// A block never leaves its hardware warp, so this fence has only the compiler to hold back.
__device__ inline void __threadfence_block() {
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

__device__ inline unsigned __lane_id() {
  return __kernspect_lane();
}

namespace kernspect_detail {

template <class T>
__device__ uint64_t bits_of(T value) {
  static_assert(sizeof(T) <= sizeof(uint64_t), "lanes exchange at most 8 bytes at once");
  uint64_t bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  return bits;
}

template <class T>
__device__ T shuffle(uint64_t mask, T value, uint32_t source) {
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

__device__ inline uint64_t ballot(uint64_t mask, bool condition) {
  return __kernspect_warp(WarpOperation::Ballot, mask, condition, 0);
}

// HIP's masks have 64 bits, of which a warp of 32 uses the lower.
constexpr uint64_t named_lanes(unsigned long long mask) {
  return static_cast<uint32_t>(mask);
}

}  // namespace kernspect_detail

#define KERNSPECT_SHUFFLE(name, Index, find_source)                                               \
  template <class T>                                                                              \
  __device__ T name(T value, Index index, int width = warpSize) {                                 \
    using namespace kernspect_detail;                                                             \
    return shuffle(kLanesThatArrive, value, find_source(index, width));                           \
  }                                                                                               \
  template <class T>                                                                              \
  __device__ T name##_sync(unsigned long long mask, T value, Index index, int width = warpSize) { \
    using namespace kernspect_detail;                                                             \
    return shuffle(named_lanes(mask), value, find_source(index, width));                          \
  }

KERNSPECT_SHUFFLE(__shfl, int, lane_at)
KERNSPECT_SHUFFLE(__shfl_up, unsigned, lane_above)
KERNSPECT_SHUFFLE(__shfl_down, unsigned, lane_below)
KERNSPECT_SHUFFLE(__shfl_xor, int, lane_across)
#undef KERNSPECT_SHUFFLE

__device__ inline unsigned long long __ballot(int condition) {
  return kernspect_detail::ballot(kernspect_detail::kLanesThatArrive, condition != 0);
}

__device__ inline unsigned long long __ballot_sync(unsigned long long mask, int condition) {
  return kernspect_detail::ballot(kernspect_detail::named_lanes(mask), condition != 0);
}

__device__ inline int __any(int condition) {
  return __ballot(condition) != 0;
}
__device__ inline int __all(int condition) {
  return __ballot(condition == 0) == 0;
}
__device__ inline unsigned long long __activemask() {
  return __ballot(1);
}
__device__ inline void __syncwarp(unsigned long long mask = ~0ULL) {
  __ballot_sync(mask, 1);
}

__device__ inline int __any_sync(unsigned long long mask, int condition) {
  return __ballot_sync(mask, condition) != 0;
}

__device__ inline int __all_sync(unsigned long long mask, int condition) {
  return __ballot_sync(mask, condition == 0) == 0;
}

template <class T>
__device__ unsigned long long __match_any_sync(unsigned long long mask, T value) {
  using namespace kernspect_detail;
  return __kernspect_warp(WarpOperation::Match, named_lanes(mask), bits_of(value), 0);
}
