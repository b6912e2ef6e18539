// Other legal orders for a launch, chosen by a seed, so that a kernel which depends on one order shows it.
#pragma once

#include <random>

#include "exec/state/scheduler.hpp"

namespace kernspect::exec {

// A block may wait for a lower one, as in a single-pass scan, and a GPU starts its blocks roughly in order.
// So blocks are shuffled only among so few neighbours that the GPU could hold them all at once.
class BlockShuffle {
 public:
  BlockShuffle(uint64_t seed, uint64_t blocks, uint64_t most_resident);

  // Returns the block that starts at that position in the order.
  uint64_t block_at(uint64_t position);

 private:
  uint64_t seed_;
  uint64_t blocks_;
  uint64_t window_;
  uint64_t first_ = 0;
  std::vector<uint64_t> shuffled_;  // the blocks from `first_` on
};

// Lets the warps of a block take turns of random lengths. The scheduler holds one warp's groups at a time,
// and the others wait here.
class WarpTurns {
 public:
  void start_block(uint64_t seed, uint64_t block) { random_.seed(seed * 0x9e3779b97f4a7c15 + block); }

  // Ends the last turn, and returns how many operations the next may take. If no warp can run, it gives all
  // groups back to the scheduler, and returns 0.
  uint32_t next_turn(Scheduler& scheduler, uint32_t warps);

 private:
  std::mt19937_64 random_;  // NOLINT(cert-msc*): the same seed must give the same run
  std::array<std::vector<Group>, kMostWarps> aside_;
};

}  // namespace kernspect::exec
