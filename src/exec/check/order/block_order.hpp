// Which earlier accesses each thread of a block comes after, by the rules of the PTX memory model.
//
// It has three layers, so that most kernels need only the first:
//
//   1. The floor is the time of the block's last barrier. All that the block did before it is ordered.
//   2. Each warp has a floor too, from its last `__syncwarp()`.
//   3. Each thread has a Clock of what it has learnt in any other way: from a part of its warp, a barrier for
//      some warps, an mbarrier, or another thread's release.
//
// A thread that has exited counts as having arrived, since no barrier can be passed before it has. The order
// in which we happened to run the threads adds nothing.
#pragma once

#include "exec/check/order/launch_time.hpp"
#include "exec/ir/mask.hpp"
#include "exec/ir/program.hpp"

namespace kernspect::exec {

class BlockOrder {
 public:
  BlockOrder(LaunchTime& time, uint32_t warps) : time_(time), warps_(warps) {}

  void start(uint64_t block);
  void resume();
  void finish() { time_.finish(start_); }

  uint64_t block() const { return block_; }
  Time now() const { return time_.now(); }
  Time start() const { return start_; }
  Time floor() const { return floor_; }
  Time start_of_run() const { return start_of_run_; }
  bool is_own(Time time) const {
    return time >= start_of_run_ || (time >= start_ && time_.block_at(time) == block_);
  }

  // Returns true if the floors alone show that what lane `other` of this block did at `time` comes before
  // what `lane` does now.
  bool plainly_follows(uint32_t lane, uint32_t other, Time time) const {
    return lane == other || time < floor_ ||
           (lane / kWarpSize == other / kWarpSize && time < warp_floors_[lane / kWarpSize]);
  }

  // Returns true if any layer shows that. Here `other` may be of any block, since `time` tells which.
  bool follows(uint32_t lane, uint32_t other, Time time) const {
    const bool is_near = is_own(time);
    if (is_near && plainly_follows(lane, other, time)) return true;
    if ((knowing_warps_ >> lane / kWarpSize & 1) == 0 || known_[lane].empty()) return false;
    return time < known_[lane].at(key_of(is_near ? block_ : time_.block_at(time), other));
  }

  // Returns true if `lane` has learnt of all that happened under a key of the clocks at `time`.
  bool knows(uint32_t lane, uint64_t key, Time time) const {
    return !known_.empty() && time < known_[lane].at(key);
  }
  // Returns the key in the clocks for `lane` of the block that ran at `time`.
  uint64_t key_at(uint32_t lane, Time time) const {
    return key_of(is_own(time) ? block_ : time_.block_at(time), lane);
  }

  void sync_block();
  void sync_warp(uint32_t warp, uint32_t lanes);

  // All that a thread comes after at one moment. It is cheap to take, since most are never published.
  struct Moment {
    Clock known;
    Time floor = 0;
    Time warp_floor = 0;
    Time time = 0;  // 0 for no moment
  };

  // Requires: `time` is from a tick since the lane's last access.
  Moment moment_of(uint32_t lane, Time time) const;
  Clock clock_of(uint32_t lane, const Moment& moment);

  // Returns a clock of all that some lanes of a warp have done, and of all that they come after.
  Clock clock_of_lanes(uint32_t warp, uint32_t lanes);

  void learn(uint32_t warp, uint32_t lanes, const Clock& clock);

 private:
  static constexpr uint32_t kLaneLevels = 2;

  static uint64_t key_of(uint64_t block, uint32_t lane) {
    return block << (kLaneLevels * Clock::kDigitBits) | lane;
  }
  uint64_t prefix_of(uint32_t warp) const { return block_ << Clock::kDigitBits | warp; }

  Clock known_to(uint32_t warp, uint32_t lanes) const;
  void add_floors(Clock& clock, uint32_t warp, Time floor, Time warp_floor);

  LaunchTime& time_;
  const uint32_t warps_;
  uint64_t block_ = 0;
  Time start_ = 0;
  Time start_of_run_ = 0;
  Time floor_ = 0;
  std::array<Time, kMostWarps> warp_floors_ = {};
  std::vector<Clock> known_;    // by lane, and empty until one learns anything
  uint32_t knowing_warps_ = 0;  // in which some lane has
  bool all_know_the_same_ = true;
  std::pair<Time, Clock> last_floor_;  // as a clock, so that all who use it share it
};

}  // namespace kernspect::exec
