#include "exec/check/rules/cluster_rules.hpp"

#include "exec/check/access/naming.hpp"
#include "exec/state/special_registers.hpp"

namespace kernspect::exec {
namespace {

Clock clock_of_all(BlockOrder& order, const Mask& lanes) {
  Clock all;
  for (uint32_t warp = 0; warp < kMostWarps; ++warp) {
    if (lanes.warps[warp] != 0) all.join(order.clock_of_lanes(warp, lanes.warps[warp]));
  }
  return all;
}

}  // namespace

void ClusterRules::start_block() {
  records_.blocks[block_.rank].visits.clear();
  records_.arrived = records_.completed = {};
}

// A relaxed arrival orders no memory by itself. But it is how kernels wait for each other's start and end,
// and with a fence it orders memory too, so it counts like any other.
void ClusterRules::arrive(const Mask& lanes) {
  records_.arrived.join(clock_of_all(order_, lanes));
}

// As at a block's barrier, a thread that has exited counts as having arrived.
void ClusterRules::complete_barrier() {
  for (uint32_t rank = 0; rank < block_.cluster.size(); ++rank) {
    const Block& member = block_.cluster.block(rank);
    Mask exited = member.all_lanes();
    exited.remove(member.living_lanes());
    records_.arrived.join(clock_of_all(*records_.blocks[rank].order, exited));
  }
  records_.completed = records_.arrived;
}

void ClusterRules::pass(const Mask& lanes) {
  for (uint32_t warp = 0; warp < block_.warps; ++warp)
    order_.learn(warp, lanes.warps[warp], records_.completed);
}

// A block that waits for an mbarrier's phase outlives even a relaxed arrival, though it learns nothing from
// it.
void ClusterRules::visit(const Batch& batch) {
  const Instruction& instruction = *state_.sites[batch.site].op->source;
  if (instruction.info().family == Family::Mbarrier && instruction.has(Modifier::Relaxed)) return;
  const Time now = order_.now();
  batch.for_each([&](uint32_t lane, uint64_t) {
    visit(batch.rank, order_.key_at(lane, now), {now, batch.site, order_.block(), lane});
  });
}

void ClusterRules::finish_block() {
  const std::map<uint64_t, Visit>& visits = records_.blocks[block_.rank].visits;
  if (visits.empty()) return;
  const Clock known = clock_of_all(order_, block_.all_lanes());
  for (const auto& [key, visit] : visits) {
    // The owner may have polled the very word that a strong write went to.
    const AccessSite& site = state_.sites[visit.site];
    const bool may_be_seen = site.is_strong && site.writes() && !site.is_async &&
                             site.op->source->info().family != Family::Mbarrier &&
                             state_.sites.polls_shared();
    if (known.at(key) <= visit.time && !may_be_seen) report(visit);
  }
}

void ClusterRules::report(const Visit& visit) {
  const AccessSite& site = state_.sites[visit.site];
  state_.log.add(Rule::ExitedBlock, *site.op, *site.op, [&] {
    return Finding{
        .message = fmt::format(
            "block ({}) may exit before another block's {} of its shared memory, which ends with it",
            to_string(position_in(state_.launch.shape.grid, block_.number())), name_access(site)),
        .places = {state_.log.place(*site.op, visit.block, visit.lane, name_access(site))},
        .advice = "put cluster.sync() after the last use of another block's memory"};
  });
}

}  // namespace kernspect::exec
