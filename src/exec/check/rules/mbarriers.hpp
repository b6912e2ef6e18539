// Follows the life of each mbarrier of a block, for the order that it gives and for the rules of its use.
//
// An arrival adds the thread's clock to the barrier's. When a phase completes, that clock becomes the one
// which a successful wait acquires. A barrier lives from `init` to `inval`, and is no ordinary memory
// meanwhile.
#pragma once

#include "exec/check/cluster_records.hpp"
#include "exec/check/race/async_copies.hpp"

namespace kernspect::exec {

class Mbarriers {
 public:
  Mbarriers(LaunchState& state, const Block& block, BlockOrder& order, AsyncCopies& copies,
            ClusterRecords& records)
      : state_(state),
        block_(block),
        order_(order),
        copies_(copies),
        records_(records),
        live_(records.blocks[block.rank].mbarriers) {}

  void start_block() { live_.clear(); }
  void complete_phase(uint32_t offset);

  // These return null unless a live barrier is at `place`. expect_live() then also reports a finding.
  LiveMbarrier* find(const SharedPlace& place) { return find(place.owner->rank, place.offset); }
  LiveMbarrier* expect_live(const Op& op, uint32_t lane, const SharedPlace& place) {
    return expect_live(op, lane, place.owner->rank, place.offset);
  }

  // These surround an operation on an mbarrier.
  void before(const Op& op, std::span<const Batch> batches);
  void after(const Op& op, std::span<const Batch> batches);

  // Reports any other access that touches a live mbarrier.
  void check_plain_access(const Batch& batch) {
    if (batch.area == Area::Shared && !records_.blocks[batch.rank].mbarriers.empty() && state_.options.sync)
      check_against_live(batch);
  }

 private:
  LiveMbarrier* find(uint32_t rank, uint64_t address);
  LiveMbarrier* expect_live(const Op& op, uint32_t lane, uint32_t rank, uint64_t address);
  void initialise(const Op& op, uint32_t lane, uint64_t address);
  void arrive(const Op& op, const Batch& batch, uint32_t lanes, uint64_t address, LiveMbarrier& barrier);
  void acquire(const Op& op, uint32_t warp, uint32_t lanes, uint64_t address, LiveMbarrier& barrier);
  void check_against_live(const Batch& batch);
  std::string name_at(const Op& op, uint32_t lane, uint64_t address) const;

  LaunchState& state_;
  const Block& block_;
  BlockOrder& order_;
  AsyncCopies& copies_;
  ClusterRecords& records_;
  std::map<uint64_t, LiveMbarrier>& live_;  // of this block
};

}  // namespace kernspect::exec
