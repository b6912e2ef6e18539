// The `cp.async` copies of a block that nobody has waited for yet.
//
// Such a copy is outside its thread's order until that thread waits for its group, or until some thread waits
// for the mbarrier that it was handed to. The interpreter copies at once. With a seed, the old bytes are put
// back, and the new ones come only with the wait.
#pragma once

#include "exec/check/launch_state.hpp"

namespace kernspect::exec {

class Races;

class AsyncCopies {
 public:
  // `races` is null if they are not checked.
  AsyncCopies(LaunchState& state, const Block& block, Races* races)
      : state_(state), block_(block), races_(races) {}

  // These come before and after the operation.
  void issue(std::span<const Batch> batches);
  void hold_back();

  void commit(const Mask& lanes);

  // Completes all but the newest `groups` of each lane. If `groups` is nothing, it completes all copies.
  void wait(const Mask& lanes, std::optional<uint64_t> groups);

  // The lane's copies so far also complete with that phase of the mbarrier at `address`.
  void hand_to(uint32_t lane, uint64_t address, uint64_t phase);

  // Completes those that were handed to the mbarrier in phases before `phase`, and returns whose they were.
  Mask complete_for(uint64_t address, uint64_t phase);

  void finish_block();

  // Returns what a lane's delayed copy is going to write at that address of shared memory, if anything.
  std::optional<uint8_t> byte_on_its_way(uint32_t lane, uint64_t address) const;

 private:
  static constexpr size_t kMostBytes = 16;

  struct Copy {
    uint32_t site = 0;
    uint32_t size = 0;
    uint32_t source_size = 0;  // 0 if the source has no stamp
    uint64_t target = 0;
    uint64_t source = 0;
    uint64_t group = 0;
    std::vector<std::pair<uint64_t, uint64_t>> barriers = {};  // each with its phase
    std::array<uint8_t, kMostBytes> old_bytes = {};
    std::array<uint8_t, kMostBytes> new_bytes = {};
  };

  struct LaneCopies {
    std::vector<Copy> pending;
    uint64_t committed = 0;  // groups
  };

  uint8_t* target_of(const Copy& copy) const { return block_.memory.own_shared().host + copy.target; }

  // Returns whether there were any.
  template <class IsDue>
  bool complete(uint32_t lane, const IsDue& is_due);

  LaunchState& state_;
  const Block& block_;
  Races* races_;
  std::vector<LaneCopies> lanes_;  // empty until the first copy
  std::vector<uint32_t> issued_;   // the lanes of the operation that is running
};

}  // namespace kernspect::exec
