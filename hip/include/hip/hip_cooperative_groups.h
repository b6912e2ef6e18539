// Cooperative groups: the grid, the block, and parts of a warp, as objects that can be passed to functions.
//
// A group within a warp is a mask of lanes, and its members are ranked in the order of their lanes. Each of
// its operations turns ranks into lanes, and calls the warp's `_sync` function with that mask. For example,
// if only lanes 1, 4 and 6 took a branch, coalesced_threads() has the mask 0x52 there, and shfl(x, 2) reads
// lane 6. A tile is the special case in which the lanes are adjacent.
#pragma once

#include "hip_runtime.h"

#ifdef __HIP__
// NOLINTBEGIN(readability-identifier-naming): the names are HIP's
namespace cooperative_groups {

class thread_group;

namespace detail {

using kernspect_detail::Lanes;

enum class Scope { Lanes, Block, Grid };

__device__ inline unsigned volume(dim3 size) {
  return size.x * size.y * size.z;
}
__device__ inline unsigned rank_within(dim3 index, dim3 size) {
  return (index.z * size.y + index.y) * size.x + index.x;
}

// One of the parts into which a group was divided.
struct Part {
  Lanes lanes;
  unsigned index;
  unsigned count;
};

__device__ inline Part tile_of(const thread_group& parent, unsigned size);

}  // namespace detail

// Any group. The other classes convert to it.
class thread_group {
 public:
  __device__ unsigned size() const { return lanes_.count; }
  __device__ unsigned num_threads() const { return lanes_.count; }
  __device__ unsigned thread_rank() const { return lanes_.rank; }
  __device__ bool is_valid() const { return true; }

  __device__ void sync() const {
    switch (scope_) {
      case detail::Scope::Lanes: return __syncwarp(lanes_.mask);
      case detail::Scope::Block: return __syncthreads();
      case detail::Scope::Grid: return __kernspect_grid_barrier();
    }
  }

 protected:
  friend __device__ detail::Part detail::tile_of(const thread_group& parent, unsigned size);

  __device__ thread_group(detail::Scope scope, detail::Lanes lanes) : scope_(scope), lanes_(lanes) {}

  detail::Scope scope_;
  detail::Lanes lanes_;  // of which a block and a grid have only the count and the rank
};

class thread_block : public thread_group {
 public:
  static __device__ void sync() { __syncthreads(); }
  static __device__ unsigned size() { return detail::volume(blockDim); }
  static __device__ unsigned num_threads() { return size(); }
  static __device__ unsigned thread_rank() { return detail::rank_within(threadIdx, blockDim); }
  static __device__ dim3 group_index() { return blockIdx; }
  static __device__ dim3 thread_index() { return threadIdx; }
  static __device__ dim3 group_dim() { return blockDim; }
  static __device__ dim3 dim_threads() { return blockDim; }

 private:
  friend __device__ thread_block this_thread_block();

  __device__ thread_block() : thread_group(detail::Scope::Block, {0, size(), thread_rank(), true}) {}
};

// Its sync() needs a launch by hipLaunchCooperativeKernel.
class grid_group : public thread_group {
 public:
  static __device__ void sync() { __kernspect_grid_barrier(); }
  static __device__ unsigned num_blocks() { return detail::volume(gridDim); }
  static __device__ unsigned block_rank() { return detail::rank_within(blockIdx, gridDim); }
  static __device__ dim3 block_index() { return blockIdx; }
  static __device__ dim3 group_dim() { return gridDim; }
  static __device__ dim3 dim_blocks() { return gridDim; }

 private:
  friend __device__ grid_group this_grid();

  __device__ grid_group()
      : thread_group(detail::Scope::Grid,
                     {0, num_blocks() * thread_block::size(),
                      block_rank() * thread_block::size() + thread_block::thread_rank(), true}) {}
};

// Any lanes of one warp. The masks that its functions return have a bit for each rank, and not for each lane.
class coalesced_group : public thread_group {
 public:
  __device__ explicit coalesced_group(detail::Part part)
      : thread_group(detail::Scope::Lanes, part.lanes), index_(part.index), count_(part.count) {}

  __device__ void sync() const { __syncwarp(lanes_.mask); }
  __device__ unsigned meta_group_rank() const { return index_; }
  __device__ unsigned meta_group_size() const { return count_; }

  // A thread whose source would be outside the group keeps its own value, but shfl() wraps around.
  template <class T>
  __device__ T shfl(T value, int rank) const {
    return lanes_.read(value, static_cast<unsigned>(rank) % size());
  }
  template <class T>
  __device__ T shfl_up(T value, unsigned distance) const {
    return lanes_.read(value, lanes_.rank - (distance <= lanes_.rank ? distance : 0));
  }
  template <class T>
  __device__ T shfl_down(T value, unsigned distance) const {
    return lanes_.read(value, lanes_.rank + (distance < size() - lanes_.rank ? distance : 0));
  }
  template <class T>
  __device__ T shfl_xor(T value, unsigned flipped) const {
    return lanes_.read(value, lanes_.rank ^ ((lanes_.rank ^ flipped) < size() ? flipped : 0));
  }

  __device__ int any(int condition) const { return __any_sync(lanes_.mask, condition); }
  __device__ int all(int condition) const { return __all_sync(lanes_.mask, condition); }
  __device__ unsigned long long ballot(int condition) const {
    return by_rank(__ballot_sync(lanes_.mask, condition));
  }
  template <class T>
  __device__ unsigned long long match_any(T value) const {
    return by_rank(__match_any_sync(lanes_.mask, value));
  }
  template <class T>
  __device__ unsigned long long match_all(T value, int& are_equal) const {
    return by_rank(__match_all_sync(lanes_.mask, value, &are_equal));
  }

  // This is ours, for the functions that follow the classes.
  __device__ const detail::Lanes& lanes() const { return lanes_; }

 private:
  __device__ uint32_t by_rank(unsigned long long named) const {
    const auto chosen = static_cast<uint32_t>(named);
    if (lanes_.are_adjacent) return chosen >> (__lane_id() - lanes_.rank);
    uint32_t ranks = 0;
    for (unsigned lane = warpSize; lane-- > 0;) {
      if ((lanes_.mask >> lane & 1) != 0) ranks = ranks << 1 | (chosen >> lane & 1);
    }
    return ranks;
  }

  unsigned index_;
  unsigned count_;
};

using tiled_group = coalesced_group;

// A tile whose size is known at compile time. The parent's type changes nothing, and may be left out.
template <unsigned Size, class Parent = void>
class thread_block_tile;

template <unsigned Size>
class thread_block_tile<Size, void> : public coalesced_group {
  static_assert(Size >= 1 && Size <= warpSize && (Size & (Size - 1)) == 0,
                "a tile's size must be a power of two, and at most warpSize, which is 32");

 public:
  __device__ explicit thread_block_tile(detail::Part part) : coalesced_group(part) {}

  static constexpr unsigned size() { return Size; }
  static constexpr unsigned num_threads() { return Size; }
};

template <unsigned Size, class Parent>
class thread_block_tile : public thread_block_tile<Size> {
 public:
  __device__ explicit thread_block_tile(detail::Part part) : thread_block_tile<Size>(part) {}
};

__device__ inline thread_block this_thread_block() {
  return {};
}
__device__ inline grid_group this_grid() {
  return {};
}
__device__ inline coalesced_group coalesced_threads() {
  return coalesced_group({detail::Lanes::of(__activemask()), 0, 1});
}
__device__ inline thread_block_tile<1> this_thread() {
  return thread_block_tile<1>({{1U << __lane_id(), 1, 0, true}, 0, 1});
}

// The last tile is short if the size does not divide the parent's.
__device__ inline detail::Part detail::tile_of(const thread_group& parent, unsigned size) {
  if (size == 0 || size > warpSize || (size & (size - 1)) != 0)
    __kernspect_fail_assertion("a tile's size is a power of two, and at most warpSize", __FILE__, __LINE__);
  if (parent.scope_ == Scope::Grid)
    __kernspect_fail_assertion("the parent of a tile is a block or a part of one", __FILE__, __LINE__);
  const Lanes& whole = parent.lanes_;
  const unsigned rank = whole.rank & (size - 1);
  const unsigned first = whole.rank - rank;
  const unsigned count = min(size, whole.count - first);
  const unsigned low =
      whole.are_adjacent ? __lane_id() - rank : kernspect_detail::lane_of_rank(whole.mask, first);
  const unsigned high =
      whole.are_adjacent ? low + count - 1 : kernspect_detail::lane_of_rank(whole.mask, first + count - 1);
  const uint32_t span = (~0U << low) & (~0U >> (warpSize - 1 - high));
  return {{whole.are_adjacent ? span : span & whole.mask, count, rank, whole.are_adjacent},
          whole.rank / size,
          (whole.count + size - 1) / size};
}

template <unsigned Size, class Parent>
__device__ thread_block_tile<Size, Parent> tiled_partition(const Parent& parent) {
  return thread_block_tile<Size, Parent>(detail::tile_of(parent, Size));
}

__device__ inline coalesced_group tiled_partition(const thread_group& parent, unsigned size) {
  return coalesced_group(detail::tile_of(parent, size));
}

// Returns the members that gave the same label. The parts are ranked in the order of their first members.
template <class Label>
__device__ coalesced_group labeled_partition(const coalesced_group& parent, Label label) {
  const uint32_t all = parent.lanes().mask;
  const auto lanes = detail::Lanes::of(__match_any_sync(all, label));
  const auto firsts = static_cast<uint32_t>(__ballot_sync(all, lanes.rank == 0));
  const uint32_t below_first = ~lanes.mask & (lanes.mask - 1);
  return coalesced_group({lanes, __popc(firsts & below_first), __popc(firsts)});
}

// The part whose condition is false has the rank 0, and the other the rank 1, even if one of them is empty.
__device__ inline coalesced_group binary_partition(const coalesced_group& parent, bool condition) {
  return coalesced_group({detail::Lanes::of(__match_any_sync(parent.lanes().mask, condition)), condition, 2});
}

template <class Group>
__device__ void sync(const Group& group) {
  group.sync();
}
template <class Group>
__device__ void synchronize(const Group& group) {
  group.sync();
}
template <class Group>
__device__ unsigned group_size(const Group& group) {
  return group.size();
}
template <class Group>
__device__ unsigned thread_rank(const Group& group) {
  return group.thread_rank();
}
template <class Group>
__device__ bool is_valid(const Group& group) {
  return group.is_valid();
}

// The operations of reductions and scans. `less` and `greater` return one of the values, and not a truth.
#define KERNSPECT_GROUP_OPERATION(name, result) \
  template <class T>                            \
  struct name {                                 \
    __device__ T operator()(T a, T b) const {   \
      return (result);                          \
    }                                           \
  };
KERNSPECT_GROUP_OPERATION(plus, a + b)
KERNSPECT_GROUP_OPERATION(less, b < a ? b : a)
KERNSPECT_GROUP_OPERATION(greater, a < b ? b : a)
KERNSPECT_GROUP_OPERATION(bit_and, (a & b))
KERNSPECT_GROUP_OPERATION(bit_or, a | b)
KERNSPECT_GROUP_OPERATION(bit_xor, a ^ b)
#undef KERNSPECT_GROUP_OPERATION

// Values are combined in the order of their ranks, so an operation must be associative but need not commute.
template <class T, class Operation>
__device__ T reduce(const coalesced_group& group, T value, Operation operation) {
  return group.lanes().reduce(value, operation);
}

template <class T, class Operation = plus<T>>
__device__ T inclusive_scan(const coalesced_group& group, T value, Operation operation = {}) {
  return group.lanes().scan(value, operation);
}

// The first member gets T().
template <class T, class Operation = plus<T>>
__device__ T exclusive_scan(const coalesced_group& group, T value, Operation operation = {}) {
  const T before = group.shfl_up(group.lanes().scan(value, operation), 1);
  return group.thread_rank() == 0 ? T() : before;
}

}  // namespace cooperative_groups
// NOLINTEND(readability-identifier-naming)

#endif
