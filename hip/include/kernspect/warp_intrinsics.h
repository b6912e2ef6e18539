// The warp functions that are built on shuffles and votes: masks of lanes, matches and reductions.
#pragma once

#include "integer_intrinsics.h"
#include "threads.h"

__device__ inline unsigned long long __lanemask_eq() {
  return 1U << __lane_id();
}
__device__ inline unsigned long long __lanemask_lt() {
  return (1U << __lane_id()) - 1;
}
__device__ inline unsigned long long __lanemask_gt() {
  return ~1U << __lane_id();
}

__device__ inline unsigned long long __ballot64(int condition) {
  return __ballot(condition);
}

template <class T>
__device__ unsigned long long __match_any(T value) {
  return __match_any_sync(__activemask(), value);
}

template <class T>
__device__ unsigned long long __match_all_sync(unsigned long long mask, T value, int* are_equal) {
  const unsigned long long present = __ballot_sync(mask, 1);
  *are_equal = __match_any_sync(mask, value) == present;
  return *are_equal != 0 ? mask : 0;
}

template <class T>
__device__ unsigned long long __match_all(T value, int* are_equal) {
  return __match_all_sync(__activemask(), value, are_equal);
}

namespace kernspect_detail {

// Returns the lane that has `rank` lanes of the mask below it, by a binary search.
// Requires: the mask has more than `rank` lanes.
__device__ inline unsigned lane_of_rank(uint32_t mask, unsigned rank) {
  unsigned lane = 0;
  for (unsigned step = warpSize / 2; step > 0; step /= 2) {
    if (__popc(mask & ((1U << (lane + step)) - 1)) <= rank) lane += step;
  }
  return lane;
}

// Some lanes of one warp, which are ranked in order from 0. The calling thread is among them.
struct Lanes {
  uint32_t mask;
  unsigned count;
  unsigned rank;
  bool are_adjacent;  // if this is known, which saves searching the mask

  static __device__ Lanes of(unsigned long long named) {
    const auto lanes = static_cast<uint32_t>(named);
    return {lanes, __popc(lanes), __popc(lanes & __lanemask_lt()), false};
  }

  // Returns the value of the lane with that rank. A value of any size is sent in pieces.
  template <class T>
  __device__ T read(T value, unsigned source) const {
    static_assert(std::is_trivially_copyable_v<T>, "lanes exchange only what can be copied as bytes");
    const unsigned lane = are_adjacent ? __lane_id() - rank + source : lane_of_rank(mask, source);
    std::conditional_t<sizeof(T) <= 4, uint32_t, uint64_t> pieces[(sizeof(T) + 7) / 8] = {};
    __builtin_memcpy(pieces, &value, sizeof value);
    for (auto& piece : pieces) piece = __shfl_sync(mask, piece, static_cast<int>(lane));
    __builtin_memcpy(static_cast<void*>(&value), pieces, sizeof value);
    return value;
  }

  // Combines the values of all ranks up to the caller's, in order. Each round doubles how many a lane has.
  template <class T, class Operation>
  __device__ T scan(T value, Operation operation) const {
    for (unsigned distance = 1; distance < count; distance *= 2) {
      const T before = read(value, rank >= distance ? rank - distance : rank);
      if (rank >= distance) value = operation(before, value);
    }
    return value;
  }

  template <class T, class Operation>
  __device__ T reduce(T value, Operation operation) const {
    return read(scan(value, operation), count - 1);
  }
};

}  // namespace kernspect_detail

// The vote leaves out those lanes of the mask that have ended, or that the block does not have.
#define KERNSPECT_REDUCTION(name, result)                                                   \
  template <class T>                                                                        \
  __device__ T __reduce_##name##_sync(unsigned long long mask, T value) {                   \
    return kernspect_detail::Lanes::of(__ballot_sync(mask, 1)).reduce(value, [](T a, T b) { \
      return static_cast<T>(result);                                                        \
    });                                                                                     \
  }
KERNSPECT_REDUCTION(add, a + b)
KERNSPECT_REDUCTION(min, b < a ? b : a)
KERNSPECT_REDUCTION(max, b > a ? b : a)
KERNSPECT_REDUCTION(and, (a & b))
KERNSPECT_REDUCTION(or, a | b)
KERNSPECT_REDUCTION(xor, a ^ b)
#undef KERNSPECT_REDUCTION
