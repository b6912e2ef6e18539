// Watches one launch for a Checker, and hands on what was found when it has ended.
#pragma once

#include "exec/check/checker.hpp"
#include "exec/check/cluster_records.hpp"
#include "exec/check/profile.hpp"
#include "exec/check/streams/launch_footprint.hpp"

namespace kernspect::exec {

class LaunchChecker : public LaunchObserver {
 public:
  LaunchChecker(Checker& owner, const Launch& launch);

  std::unique_ptr<BlockObserver> watch(Block& block) override;

  // Says that a block has gone a round without finishing.
  void note_waiting();

  void finish();

  Checker& checker;
  LaunchState state;
  std::optional<Profile> profile;
  std::optional<LaunchFootprint> footprint;
  std::map<const Op*, std::shared_ptr<const ThreadPlace>> mallocs;

 private:
  History* history_;
  std::shared_ptr<ClusterRecords> newest_cluster_;
  bool is_waiting_ = false;
};

}  // namespace kernspect::exec
