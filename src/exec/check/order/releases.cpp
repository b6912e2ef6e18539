#include "exec/check/order/releases.hpp"

namespace kernspect::exec {
namespace {

template <class Map>
void erase_within(Map& attached, uint64_t address, uint64_t size) {
  if (attached.empty() || address > attached.rbegin()->first || address + size <= attached.begin()->first)
    return;
  attached.erase(attached.lower_bound(address), attached.lower_bound(address + size));
}

bool reaches_host(const AccessSite& site, const Batch& batch) {
  return site.scope == Scope::System && batch.area == Area::Global && is_visible_to_host(**batch.allocation);
}

}  // namespace

void BlockReleases::start_block() {
  if (std::exchange(is_used_, false)) std::ranges::fill(lanes_, LaneState{});
  near_.clear();
}

const Clock& BlockReleases::clock_of(uint32_t lane, Saved& saved) {
  if (saved.clock.empty() && saved.moment.time != 0) saved.clock = order_.clock_of(lane, saved.moment);
  return saved.clock;
}

void BlockReleases::acquire_pending(uint32_t lane, Scope scope) {
  LaneState& state = lanes_[lane];
  Clock pending = std::exchange(state.near_pending, {});
  if (scope != Scope::Block) pending.join(std::exchange(state.far_pending, {}));
  order_.learn(lane / kWarpSize, 1U << lane % kWarpSize, pending);
}

void BlockReleases::fence(const Instruction& instruction, const Mask& lanes) {
  const Scope scope = scope_of(instruction);
  const Time time = time_.tick();
  is_used_ = true;
  lanes.for_each([&](uint32_t lane) {
    if (!instruction.has(Modifier::Release)) acquire_pending(lane, scope);
    if (instruction.has(Modifier::Acquire)) return;
    LaneState& state = lanes_[lane];
    state.near_fence = {order_.moment_of(lane, time)};
    if (scope != Scope::Block) state.far_fence = state.near_fence;
    state.has_fenced_for_host |= scope == Scope::System;
  });
}

bool BlockReleases::is_seen_by_other_blocks(const Batch& batch) const {
  return batch.area == Area::Global || (batch.area == Area::Shared && block_.program.has_clusters);
}

// The shared memory of a cluster's block gets addresses of its own, above all of global memory.
uint64_t BlockReleases::key_of(const Batch& batch, uint64_t address) const {
  if (batch.area == Area::Global || !is_seen_by_other_blocks(batch)) return address;
  return uint64_t{1} << 63 | block_.cluster.block(batch.rank).number() << kRankShift | address;
}

void BlockReleases::access(const AccessSite& site, const Batch& batch) {
  if (batch.area == Area::Local) return;
  if (!site.is_strong) {
    if (site.writes()) drop(batch);
    return;
  }
  const Time time = site.releases ? time_.tick() : 0;
  const bool reads = site.access != Access::Write && site.op->source->opcode != Opcode::Red;
  is_used_ = true;
  batch.for_each([&](uint32_t lane, uint64_t first) {
    for (uint64_t address = first; address < first + batch.size; address += site.element_size) {
      if (reads) read(site, batch, lane, key_of(batch, address));
      if (site.writes()) write(site, batch, lane, key_of(batch, address), time);
    }
  });
}

void BlockReleases::drop(const Batch& batch) {
  if (near_.empty() && launch_.by_address.empty()) return;
  batch.for_each([&](uint32_t, uint64_t address) {
    erase_within(near_, key_of(batch, address), batch.size);
    if (is_seen_by_other_blocks(batch)) erase_within(launch_.by_address, key_of(batch, address), batch.size);
  });
}

void BlockReleases::read(const AccessSite& site, const Batch& batch, uint32_t lane, uint64_t address) {
  Clock near;
  Clock far;
  const auto wide = launch_.by_address.find(address);
  const bool is_wide = wide != launch_.by_address.end();
  if (is_wide && site.scope != Scope::Block) far = wide->second.clock;
  if (reaches_host(site, batch)) far.join(launch_.to_the_host);
  if (const auto own = near_.find(address);
      own != near_.end() && own->second.generation == (is_wide ? wide->second.generation : 0))
    near = own->second.clock;
  LaneState& state = lanes_[lane];
  if (site.acquires) {
    // An acquire also completes an earlier relaxed read of the same address.
    if (state.pending_address == address) acquire_pending(lane, site.scope);
    far.join(near);
    order_.learn(lane / kWarpSize, 1U << lane % kWarpSize, far);
  } else if (!near.empty() || !far.empty()) {
    state.near_pending.join(near);
    state.far_pending.join(far);
    state.pending_address = address;
  }
}

void BlockReleases::write(const AccessSite& site, const Batch& batch, uint32_t lane, uint64_t address,
                          Time time) {
  LaneState& state = lanes_[lane];
  Saved own{site.releases ? order_.moment_of(lane, time) : BlockOrder::Moment{}};
  const Clock& near = clock_of(lane, site.releases ? own : state.near_fence);
  const bool is_global = is_seen_by_other_blocks(batch);
  auto& home = is_global ? launch_.by_address : near_;
  const auto found = home.find(address);
  if (found == home.end() && near.empty()) return;

  // A thread's own later store to the address continues its release.
  const uint64_t thread = order_.block() * kMostWarps * kWarpSize + lane + 1;
  const bool is_new = found == home.end();
  Attached& attached = is_new ? home[address] : found->second;
  if (is_new || (site.access == Access::Write && attached.releaser != thread))
    attached = {.generation = is_global ? ++launch_.last_generation : 0};
  if (site.releases) attached.releaser = thread;
  if (!is_global) return attached.clock.join(near);

  if (site.scope != Scope::Block) {
    const Clock& far = clock_of(lane, site.releases ? own : state.far_fence);
    attached.clock.join(far);
    if (reaches_host(site, batch) && (site.releases || state.has_fenced_for_host))
      launch_.to_the_host.join(far);
  }
  if (near.empty()) return;
  Attached& for_block = near_[address];
  if (for_block.generation != attached.generation) for_block = {.generation = attached.generation};
  for_block.clock.join(near);
}

}  // namespace kernspect::exec
