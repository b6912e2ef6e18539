// Watches one block, and tells each check of the events that concern it.
#pragma once

#include "exec/check/init/undefined_values.hpp"
#include "exec/check/launch_checker.hpp"
#include "exec/check/race/accumulators.hpp"
#include "exec/check/race/races.hpp"
#include "exec/check/rules/cluster_rules.hpp"
#include "exec/check/rules/mbarriers.hpp"
#include "exec/check/rules/meetings.hpp"

namespace kernspect::exec {

class BlockChecker : public BlockObserver {
 public:
  BlockChecker(LaunchChecker& launch, const Block& block, std::shared_ptr<ClusterRecords> records);

  void start_block() override;
  void finish_block() override;
  void start_round() override;
  void before(const Op& op, const Mask& running) override;
  void after(const Op& op) override;
  void meet(uint32_t warp, std::span<const Party> parties) override;
  void pass_together(const Op& op) override;
  void arrive(uint32_t barrier, uint32_t warp, std::span<const Party> parties) override;
  void pass(uint32_t barrier, uint32_t warps) override;
  void access_in_bulk(const BulkAccess& access) override;
  void complete_phase(uint32_t offset) override { mbarriers_.complete_phase(offset); }
  void complete_cluster_barrier() override { cluster_.complete_barrier(); }
  void pass_cluster_barrier(const Mask& lanes) override { cluster_.pass(lanes); }
  void write_for(uint32_t lane, uint64_t address, uint64_t size) override;

 private:
  struct Arrivals {
    Clock clock;
    bool are_counted = false;
  };

  void access(const Op& op, const Mask& lanes);
  Batch follow_range(const BulkAccess& access, BulkSite which, const Range& range);
  void come_together(const Op& op, const Mask& lanes);
  void move_matrices(const Op& op, const Mask& lanes);
  void sync_lanes(uint32_t warp, std::span<const Party> parties);
  void run_alone(const Op& op, const Mask& lanes);
  void note_what_depends_on_the_schedule(const Op& op);
  uint64_t value_at(const Location& location, uint32_t lane) const;
  AllocationPtr heap_block_at(uint64_t address) const;
  void note_mallocs(const Op& op);
  void forget_freed(const Op& op, const Mask& lanes);

  LaunchChecker& launch_;
  LaunchState& state_;
  const CheckOptions& options_;
  const Block& block_;

  // Without `race`, order is still followed for the warning about a volatile reduction.
  const bool follows_order_;
  const std::shared_ptr<ClusterRecords> records_;
  BlockOrder order_;
  Races races_;
  AsyncCopies copies_;
  Mbarriers mbarriers_;
  BarrierRules barrier_rules_;
  ClusterRules cluster_;
  Completions completions_;
  Accumulators accumulators_;
  std::optional<BlockReleases> releases_;
  std::optional<UndefinedValues> undefined_;

  std::array<Arrivals, kBarriers> arrivals_;
  std::span<const Batch> batches_;  // of the operation that is running
  Mask callers_;
  uint32_t rounds_ = 0;
};

}  // namespace kernspect::exec
