// Holds the lanes of a block that wait at a barrier, a warp collective or a gate.
//
// Usually all the lanes concerned arrive together, and then they pass at once. Otherwise they become a
// waiting group of the scheduler. When nothing else can run, release() looks at all such groups, and wakes
// those whose wait is over. If every lane of a cluster waits, and none can be woken, there is a deadlock.
#pragma once

#include "exec/state/action.hpp"
#include "exec/state/launch.hpp"
#include "exec/state/scheduler.hpp"

namespace kernspect::exec {

class Waits {
 public:
  explicit Waits(Block& block) : block_(block) {}

  void start_block() {
    if (std::exchange(has_counted_, false)) barriers_ = {};
  }

  // The block's active lanes arrive at a barrier.
  void arrive_at_barrier(const Op& op);

  // Those active lanes that are in `arriving` arrive at a collective.
  void arrive_at_collective(const Op& op, const Mask& arriving);

  // The block's active lanes arrive at a gate.
  void arrive_at_gate(const Op& op);

  // Wakes the lanes whose wait is over. Returns false if nothing has changed.
  bool release();

  // Requires: some lanes are waiting.
  Fault deadlock() const;

  // Returns the counts of all barriers, as bytes to compare.
  std::string_view state() const {
    return {reinterpret_cast<const char*>(barriers_.data()), sizeof barriers_};
  }

 private:
  struct BarrierState {
    uint32_t held_warps = 0;  // counted, and waiting
    uint32_t arrivals = 0;    // in threads, a whole warp at a time
    uint32_t expected = 0;    // 0 for the whole block
  };

  const Op& op_of(const Group& group) const;
  const Finish& finish_of(const Op& op) const;
  uint32_t barrier_id(const Op& op, uint32_t lane) const;
  void reduce(std::span<const Group> groups) const;
  std::vector<Party> parties_in(uint32_t warp) const;
  bool count_warp(uint32_t warp);
  bool complete_barrier(BarrierState& state);
  void wake(Group& group, const Mask& lanes);

  uint32_t members_of(const Op& op, uint32_t warp, uint32_t lanes) const;
  uint32_t lanes_with(const Group& group, uint32_t warp, uint32_t members) const;
  void gather(const Op& op, uint32_t warp, uint32_t lanes, WarpValues& values) const;
  bool meet(const Group& first, uint32_t warp, uint32_t members);
  bool release_collectives(uint32_t warp);
  Mask try_gate(const Op& op, const Mask& lanes);

  Block& block_;
  std::array<BarrierState, kBarriers> barriers_;
  bool has_counted_ = false;
};

}  // namespace kernspect::exec
