// Order that travels through memory, from a release to an acquire (PTX ISA, sections 8.8 and 8.9.4).
//
//   data = 1;               while (flag == 0) {}     The strong read takes the clock as pending.
//   __threadfence();        __threadfence();         The fence joins it to what the thread knows.
//   flag = 1;               use(data);
//
// On the left, the fence saves the thread's clock, and the strong store attaches it to the flag's address. An
// atomic adds to what is attached there, and any other store replaces it. A releasing store or an acquiring
// load is its own fence. Another block gets the clock only if all four have a scope wider than the block.
#pragma once

#include <map>

#include "exec/check/access/batch.hpp"
#include "exec/check/order/block_order.hpp"

namespace kernspect::exec {

// What is attached to addresses in global memory, for other blocks.
struct LaunchReleases {
  struct Attached {
    Clock clock;
    uint64_t generation = 0;  // changes whenever a store replaces what was here
    uint64_t releaser = 0;    // the thread whose release that store was, plus 1
  };

  std::map<uint64_t, Attached> by_address;
  uint64_t last_generation = 0;

  // The host's own atomics cannot be seen, so it may hand on whatever has been released to it.
  Clock to_the_host;
};

class BlockReleases {
 public:
  BlockReleases(LaunchReleases& launch, LaunchTime& time, BlockOrder& order, const Block& block)
      : launch_(launch), time_(time), order_(order), block_(block), lanes_(size_t{block.warps} * kWarpSize) {}

  void start_block();
  void fence(const Instruction& instruction, const Mask& lanes);
  void access(const AccessSite& site, const Batch& batch);

 private:
  using Attached = LaunchReleases::Attached;

  // A moment of release, which becomes a clock when a store first attaches it.
  struct Saved {
    BlockOrder::Moment moment;
    Clock clock = {};
  };

  struct LaneState {
    Saved near_fence;  // its last fence of any scope
    Saved far_fence;   // and its last with a scope wider than the block
    bool has_fenced_for_host = false;
    Clock near_pending;  // that any fence acquires
    Clock far_pending;   // that only such a wider one does
    uint64_t pending_address = 0;
  };

  const Clock& clock_of(uint32_t lane, Saved& saved);
  void acquire_pending(uint32_t lane, Scope scope);
  void read(const AccessSite& site, const Batch& batch, uint32_t lane, uint64_t address);
  void write(const AccessSite& site, const Batch& batch, uint32_t lane, uint64_t address, Time time);
  bool is_seen_by_other_blocks(const Batch& batch) const;
  uint64_t key_of(const Batch& batch, uint64_t address) const;
  void drop(const Batch& batch);

  LaunchReleases& launch_;
  LaunchTime& time_;
  BlockOrder& order_;
  const Block& block_;
  std::vector<LaneState> lanes_;
  bool is_used_ = false;

  // What this block has attached for itself. Shared memory's addresses are too low to meet any in global
  // memory.
  std::map<uint64_t, Attached> near_;
};

// Whether the host can use that memory at the same address.
inline bool is_visible_to_host(const Extent& extent) {
  return extent.start < kDeviceStart || extent.start >= kDeviceEnd;
}

}  // namespace kernspect::exec
