// Turns the accesses of a launch into its footprint.
#pragma once

#include "exec/check/launch_state.hpp"
#include "exec/check/streams/footprint.hpp"

namespace kernspect::exec {

class History;

class LaunchFootprint {
 public:
  LaunchFootprint(LaunchState& state, History& history, WorkPtr work)
      : state_(state), history_(history), work_(std::move(work)), actors_(state.sites.all().size()) {}

  // Adds a batch of an operation that has not run yet.
  void add(const Block& block, const Batch& batch);

  const WorkPtr& work() const { return work_; }
  Footprint take() { return std::move(footprint_); }

 private:
  const ActorPtr& actor_for(uint32_t site, Use use);
  void add_lanes(const Block& block, const Batch& batch, uint32_t lanes, Use use);

  LaunchState& state_;
  History& history_;
  WorkPtr work_;
  Footprint footprint_;
  std::vector<std::array<ActorPtr, 2>> actors_;  // by site; the second is for rewrites
  std::map<std::pair<std::string, Use>, ActorPtr> actors_by_line_;
};

}  // namespace kernspect::exec
