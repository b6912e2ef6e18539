// The time of one launch. It advances whenever threads synchronise, and whenever another block gets to run.
//
// Only one block runs at once, so a time also tells the block. An access therefore needs to record only its
// time and its lane, and this finds the rest if a race has to be reported.
#pragma once

#include <algorithm>
#include <set>
#include <vector>

#include "exec/check/order/clock.hpp"

namespace kernspect::exec {

class LaunchTime {
 public:
  Time now() const { return now_; }

  // Advances the time. All that has happened so far is earlier than the result.
  Time tick() { return ++now_; }

  // Returns the block's first time.
  Time start(uint64_t block) {
    resume(block);
    starts_.insert(now_);
    return now_;
  }

  void resume(uint64_t block) {
    if (runs_.empty() || runs_.back().block != block) runs_.push_back({tick(), block});
  }

  void finish(Time start) { starts_.erase(start); }

  // All that has happened since this time was done by the running block.
  Time start_of_run() const { return runs_.back().start; }

  // All that happened before this time was done by blocks that have finished.
  Time start_of_oldest_block() const { return *starts_.begin(); }

  uint64_t block_at(Time time) const {
    return std::prev(std::ranges::upper_bound(runs_, time, {}, &Run::start))->block;
  }

 private:
  struct Run {
    Time start = 0;
    uint64_t block = 0;
  };

  Time now_ = 0;
  std::vector<Run> runs_;
  std::set<Time> starts_;  // of the blocks that have not finished
};

}  // namespace kernspect::exec
