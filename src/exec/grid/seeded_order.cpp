#include "exec/grid/seeded_order.hpp"

#include <algorithm>

namespace kernspect::exec {

BlockShuffle::BlockShuffle(uint64_t seed, uint64_t blocks, uint64_t most_resident)
    : seed_(seed), blocks_(blocks), window_(std::clamp<uint64_t>(most_resident, 1, 64)) {}

// This shuffles by hand, because std::shuffle may differ from one C++ library to the next, and a seed should
// mean the same everywhere.
uint64_t BlockShuffle::block_at(uint64_t position) {
  if (position - first_ >= shuffled_.size()) {
    first_ = position / window_ * window_;
    std::mt19937_64 random(seed_ ^ first_ << 20);
    shuffled_.clear();
    for (uint64_t block = first_; block < std::min(first_ + window_, blocks_); ++block) {
      shuffled_.push_back(block);
      std::swap(shuffled_.back(), shuffled_[random() % shuffled_.size()]);
    }
  }
  return shuffled_[position - first_];
}

uint32_t WarpTurns::next_turn(Scheduler& scheduler, uint32_t warps) {
  for (const Group& group : scheduler.take_groups()) {
    for (uint32_t warp = 0; warp < warps; ++warp) {
      if (group.lanes.warps[warp] == 0) continue;
      aside_[warp].emplace_back(group.at, Mask::of_warp(warp, group.lanes.warps[warp])).has_yielded =
          group.has_yielded;
    }
  }
  std::vector<uint32_t> able;
  for (uint32_t warp = 0; warp < warps; ++warp) {
    if (!std::ranges::all_of(aside_[warp], &Group::has_yielded)) able.push_back(warp);
  }
  const uint32_t chosen = able.empty() ? 0 : able[random_() % able.size()];
  bool has_absent = false;
  for (uint32_t warp = 0; warp < warps; ++warp) {
    if (able.empty() || warp == chosen) scheduler.put_back(std::exchange(aside_[warp], {}));
    has_absent |= !aside_[warp].empty();
  }
  scheduler.set_has_absent_lanes(has_absent);
  // Short turns tear a read from its write, and long ones let a warp run far ahead.
  constexpr uint64_t kLengths = 11;
  return able.empty() ? 0 : 2U << random_() % kLengths;
}

}  // namespace kernspect::exec
