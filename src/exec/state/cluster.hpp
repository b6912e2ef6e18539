// The blocks of one cluster, which can reach each other's shared memory and meet at a barrier of their own.
//
// One worker runs them all, in turns. So shared memory needs no locks or real atomics, even between blocks.
// A launch without clusters has clusters of one block.
#pragma once

#include <vector>

#include "exec/ir/mask.hpp"

namespace kernspect::exec {

class Block;

// A place in the shared memory of some block of the cluster.
struct SharedPlace {
  Block* owner = nullptr;
  uint32_t offset = 0;
  uint8_t* host = nullptr;
};

class Cluster {
 public:
  // Returns the block's rank.
  uint32_t add(Block& block);

  uint32_t size() const { return static_cast<uint32_t>(members_.size()); }

  // Requires: the rank is below the size.
  Block& block(uint32_t rank) const { return *members_[rank].block; }

  // Resets the barrier. It must be called before the cluster's blocks start.
  void start() {
    if (is_barrier_used_) reset_barrier();
  }

  // The two halves of `barrier.cluster`. The second returns those of `lanes` that may go on.
  void arrive(uint32_t rank, const Mask& lanes);
  Mask pass(uint32_t rank, const Mask& lanes);

 private:
  struct Member {
    Block* block = nullptr;
    Mask arrived = {};   // in the current phase of the barrier
    Mask released = {};  // by an earlier phase, for which they have not yet waited
  };

  void reset_barrier();
  void complete_if_full();

  std::vector<Member> members_;
  bool is_barrier_used_ = false;
};

}  // namespace kernspect::exec
