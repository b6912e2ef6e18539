#include "exec/state/cluster.hpp"

#include "exec/state/block.hpp"

namespace kernspect::exec {

uint32_t Cluster::add(Block& block) {
  members_.push_back({&block});
  return size() - 1;
}

void Cluster::reset_barrier() {
  for (Member& member : members_) member = {member.block};
  is_barrier_used_ = false;
}

void Cluster::arrive(uint32_t rank, const Mask& lanes) {
  complete_if_full();
  Member& member = members_[rank];
  if (const Mask again = lanes.common(member.arrived); !again.empty())
    throw Fault{FindingKind::Sync, again.first(),
                "this thread arrives twice in one phase of the cluster's barrier"};
  is_barrier_used_ = true;
  member.arrived.add(lanes);
  member.released.remove(lanes);
  complete_if_full();
}

// The last thread that the barrier waited for may have exited since anyone arrived.
Mask Cluster::pass(uint32_t rank, const Mask& lanes) {
  complete_if_full();
  const Mask passing = lanes.common(members_[rank].released);
  members_[rank].released.remove(passing);
  return passing;
}

void Cluster::complete_if_full() {
  bool has_arrivals = false;
  for (const Member& member : members_) {
    const Mask alive = member.block->living_lanes();
    if (alive.common(member.arrived) != alive) return;
    has_arrivals |= !member.arrived.empty();
  }
  if (!has_arrivals) return;
  for (Member& member : members_) member.released.add(std::exchange(member.arrived, {}));
  if (block(0).observer) block(0).observer->complete_cluster_barrier();
}

}  // namespace kernspect::exec
