#include "exec/check/launch_checker.hpp"

#include "exec/check/block_checker.hpp"

namespace kernspect::exec {
namespace {

// Whether some other kernel could acquire what this one releases.
bool can_release(const Program& program, const Sites& sites) {
  return std::ranges::any_of(
             program.ops,
             [](const Op& op) { return is_memory_fence(op) && scope_of(*op.source) != Scope::Block; }) ||
         std::ranges::any_of(
             sites.all(), [](const AccessSite& site) { return site.releases && site.scope != Scope::Block; });
}

}  // namespace

LaunchChecker::LaunchChecker(Checker& owner, const Launch& launch)
    : checker(owner), state{launch, owner.options()}, history_(owner.history()) {
  if (state.options.profile) profile.emplace(launch);
  if (history_ == nullptr || history_->has_given_up()) return;
  const WorkPtr work = launch.control.work ? launch.control.work : history_->begin(history_->host_clock());
  footprint.emplace(state, *history_, work);
  if (can_release(launch.program, state.sites)) history_->may_release(work);
}

std::unique_ptr<BlockObserver> LaunchChecker::watch(Block& block) {
  // The blocks of a cluster are made one after another.
  if (block.rank == 0) newest_cluster_ = std::make_shared<ClusterRecords>();
  newest_cluster_->blocks.emplace_back();
  return std::make_unique<BlockChecker>(*this, block, newest_cluster_);
}

void LaunchChecker::note_waiting() {
  if (!std::exchange(is_waiting_, true)) ++checker.waiting_launches_;
}

void LaunchChecker::finish() {
  if (is_waiting_) --checker.waiting_launches_;
  for (Incident& incident : state.log.take()) checker.output_.report(std::move(incident));
  checker.output_.note(state.log.caveats());
  if (profile) {
    const std::lock_guard lock(checker.mutex_);
    profile->add_to(checker.profile_);
  }
  if (!footprint) return;
  history_->record(footprint->work(), footprint->take(), state.sites.can_order_blocks());
  if (!state.launch.control.work) history_->host_has_seen(history_->end(footprint->work()));
}

}  // namespace kernspect::exec
