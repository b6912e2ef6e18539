#include "exec/state/waits.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "exec/state/block.hpp"

namespace kernspect::exec {

const Op& Waits::op_of(const Group& group) const {
  return block_.program.ops[group.at];
}

const Finish& Waits::finish_of(const Op& op) const {
  return block_.actions.ops[&op - block_.program.ops.data()].finish;
}

uint32_t Waits::barrier_id(const Op& op, uint32_t lane) const {
  const auto id = static_cast<uint32_t>(block_.registers.read(op.barrier->id, lane));
  if (id >= kBarriers)
    throw Fault{FindingKind::Sync, lane,
                fmt::format("there is no barrier {}; they go from 0 to {}", id, kBarriers - 1)};
  return id;
}

void Waits::arrive_at_barrier(const Op& op) {
  const Mask& lanes = block_.active();
  const Barrier& barrier = *op.barrier;
  if (barrier.is_plain() &&
      (op.guard ? lanes == block_.scheduler.alive() : block_.scheduler.is_converged())) {
    if (block_.observer) block_.observer->pass_together(op);
    if (barrier.reduction != Barrier::Reduction::None)
      reduce(std::array{Group{block_.scheduler.at(), lanes}});
    return;
  }
  lanes.for_each([&](uint32_t lane) {
    barrier_id(op, lane);
    const auto threads =
        static_cast<uint32_t>(barrier.threads ? block_.registers.read(*barrier.threads, lane) : 0);
    if (threads % kWarpSize != 0)
      throw Fault{FindingKind::Sync, lane,
                  fmt::format("a barrier's count must be a multiple of 32, but is {}", threads)};
  });
  block_.scheduler.wait(lanes);
}

void Waits::reduce(std::span<const Group> groups) const {
  uint32_t voters = 0;
  uint32_t ayes = 0;
  for (const Group& group : groups) {
    const Op& op = op_of(group);
    if (op.barrier->reduction == Barrier::Reduction::None) continue;
    voters += group.lanes.count();
    group.lanes.for_each([&](uint32_t lane) { ayes += block_.registers.read(op.in[0], lane); });
  }
  for (const Group& group : groups) {
    const Op& op = op_of(group);
    const Barrier::Reduction reduction = op.barrier->reduction;
    if (reduction == Barrier::Reduction::None) continue;
    const bool holds = reduction == Barrier::Reduction::All ? ayes == voters : ayes > 0;
    const uint32_t result = reduction == Barrier::Reduction::Count ? ayes : static_cast<uint32_t>(holds);
    group.lanes.for_each([&](uint32_t lane) { block_.registers.write(op.out[0], lane, result); });
  }
}

void Waits::wake(Group& group, const Mask& lanes) {
  if (lanes.empty()) return;
  block_.scheduler.wake(group.at + 1, lanes);
  group.lanes.remove(lanes);
}

std::vector<Party> Waits::parties_in(uint32_t warp) const {
  std::vector<Party> parties;
  for (const Group& group : block_.scheduler.waiting()) {
    if (group.lanes.warps[warp] != 0) parties.push_back({&op_of(group), group.lanes.warps[warp]});
  }
  return parties;
}

// A warp arrives at a barrier once all of its lanes that have not exited are there.
bool Waits::count_warp(uint32_t warp) {
  if (std::ranges::any_of(barriers_,
                          [warp](const BarrierState& state) { return (state.held_warps >> warp & 1) != 0; }))
    return false;
  std::array<uint32_t, kBarriers> present = {};
  const Op* last = nullptr;
  uint32_t last_lane = 0;
  for (const Group& group : block_.scheduler.waiting()) {
    if (!op_of(group).barrier) continue;
    for_each_bit(group.lanes.warps[warp], [&](uint32_t bit) {
      last = &op_of(group);
      last_lane = warp * kWarpSize + bit;
      present[barrier_id(*last, last_lane)] |= 1U << bit;
    });
  }
  if (last == nullptr || present[barrier_id(*last, last_lane)] != block_.scheduler.alive().warps[warp])
    return false;

  const Barrier& barrier = *last->barrier;
  BarrierState& state = barriers_[barrier_id(*last, last_lane)];
  if (block_.observer) block_.observer->arrive(barrier_id(*last, last_lane), warp, parties_in(warp));
  has_counted_ = true;
  state.arrivals += kWarpSize;
  state.expected =
      static_cast<uint32_t>(barrier.threads ? block_.registers.read(*barrier.threads, last_lane) : 0);
  if (barrier.only_arrives) {
    for (Group& group : block_.scheduler.waiting()) wake(group, Mask::of_warp(warp, group.lanes.warps[warp]));
  } else {
    state.held_warps |= 1U << warp;
  }
  complete_barrier(state);
  return true;
}

bool Waits::complete_barrier(BarrierState& state) {
  const auto living =
      static_cast<uint32_t>(kMostWarps - std::ranges::count(block_.scheduler.alive().warps, 0U));
  if (state.arrivals == 0 || state.arrivals < (state.expected != 0 ? state.expected : living * kWarpSize))
    return false;
  if (block_.observer)
    block_.observer->pass(static_cast<uint32_t>(&state - barriers_.data()), state.held_warps);
  std::vector<Group> released;
  for (Group& group : block_.scheduler.waiting()) {
    Group held(group.at, {});
    for_each_bit(state.held_warps, [&](uint32_t warp) { held.lanes.warps[warp] = group.lanes.warps[warp]; });
    if (!held.lanes.empty()) released.push_back(held);
    wake(group, held.lanes);
  }
  reduce(released);
  state = {};
  return true;
}

// Returns the living lanes that `lanes` wait for at the collective `op`.
uint32_t Waits::members_of(const Op& op, uint32_t warp, uint32_t lanes) const {
  const std::optional<Slot>& slot = op.collective->members;
  uint32_t members = slot ? 0 : kWholeWarp;
  if (slot)
    for_each_bit(lanes,
                 [&](uint32_t bit) { members |= block_.registers.read(*slot, warp * kWarpSize + bit); });
  return members & block_.scheduler.alive().warps[warp];
}

void Waits::gather(const Op& op, uint32_t warp, uint32_t lanes, WarpValues& values) const {
  const std::optional<Slot>& slot = op.collective->value;
  if (slot)
    for_each_bit(lanes,
                 [&](uint32_t bit) { values[bit] = block_.registers.read(*slot, warp * kWarpSize + bit); });
}

void Waits::arrive_at_collective(const Op& op, const Mask& arriving) {
  Mask early;
  for (uint32_t warp = 0; warp < block_.warps; ++warp) {
    const uint32_t lanes = arriving.warps[warp];
    if (lanes == 0) continue;
    if (lanes != block_.scheduler.alive().warps[warp] && (members_of(op, warp, lanes) & ~lanes) != 0) {
      early.warps[warp] = lanes;
      continue;
    }
    if (block_.observer && lanes != kWholeWarp) block_.observer->meet(warp, std::array{Party{&op, lanes}});
    WarpValues values = {};
    gather(op, warp, lanes, values);
    finish_of(op)(op, block_, warp, lanes, lanes, values);
  }
  if (!early.empty()) block_.scheduler.wait(early);
}

// Returns the lanes of `group` that wait for exactly `members`.
uint32_t Waits::lanes_with(const Group& group, uint32_t warp, uint32_t members) const {
  uint32_t lanes = 0;
  for_each_bit(group.lanes.warps[warp], [&](uint32_t bit) {
    if (members_of(op_of(group), warp, 1U << bit) == members) lanes |= 1U << bit;
  });
  return lanes;
}

// Lanes on different paths meet if they wait at the same kind of instruction for the same members.
bool Waits::meet(const Group& first, uint32_t warp, uint32_t members) {
  const Op& leader = op_of(first);
  std::vector<std::pair<Group*, uint32_t>> parties;
  WarpValues values = {};
  uint32_t present = 0;
  for (Group& group : block_.scheduler.waiting()) {
    const Op& op = op_of(group);
    const bool is_alike =
        op.collective && leader.collective->members && op.source->opcode == leader.source->opcode;
    const uint32_t lanes = is_alike || &op == &leader ? lanes_with(group, warp, members) : 0;
    if (lanes == 0) continue;
    parties.emplace_back(&group, lanes);
    gather(op, warp, lanes, values);
    present |= lanes;
  }
  if (present == 0 || (members & ~present) != 0) return false;
  if (block_.observer) {
    std::vector<Party> shown;
    shown.reserve(parties.size());
    for (const auto& [group, lanes] : parties) shown.push_back({&op_of(*group), lanes});
    block_.observer->meet(warp, shown);
  }
  for (const auto& [group, lanes] : parties) {
    block_.blame(op_of(*group));
    finish_of(op_of(*group))(op_of(*group), block_, warp, lanes, present, values);
    wake(*group, Mask::of_warp(warp, lanes));
  }
  return true;
}

bool Waits::release_collectives(uint32_t warp) {
  bool has_released = false;
  for (const Group& group : block_.scheduler.waiting()) {
    if (!op_of(group).collective) continue;
    for (uint32_t untried = group.lanes.warps[warp]; untried != 0;) {
      const uint32_t members = members_of(op_of(group), warp, untried & (0 - untried));
      untried &= ~lanes_with(group, warp, members);
      has_released |= meet(group, warp, members);
    }
  }
  return has_released;
}

Mask Waits::try_gate(const Op& op, const Mask& lanes) {
  block_.blame(op);
  return block_.actions.ops[&op - block_.program.ops.data()].pass(op, block_, lanes);
}

void Waits::arrive_at_gate(const Op& op) {
  Mask early = block_.active();
  early.remove(try_gate(op, early));
  if (!early.empty()) block_.scheduler.wait(early);
}

bool Waits::release() {
  if (block_.scheduler.waiting().empty()) return false;
  bool has_changed = false;
  for (uint32_t warp = 0; warp < block_.warps; ++warp) {
    has_changed |= release_collectives(warp);
    has_changed |= count_warp(warp);
  }
  for (Group& group : block_.scheduler.waiting()) {
    if (op_of(group).transfer != Transfer::Gate) continue;
    const Mask passing = try_gate(op_of(group), group.lanes);
    has_changed |= !passing.empty();
    wake(group, passing);
  }
  // A warp that exits may have been the last that a barrier was waiting for.
  for (BarrierState& state : barriers_) has_changed |= complete_barrier(state);
  std::erase_if(block_.scheduler.waiting(), [](const Group& group) { return group.lanes.empty(); });
  return has_changed;
}

Fault Waits::deadlock() const {
  Fault fault{FindingKind::Deadlock, block_.scheduler.waiting().front().lanes.first()};
  std::vector<std::string> parts;
  for (const Group& group : block_.scheduler.waiting()) {
    const Op& op = op_of(group);
    const uint32_t lane = group.lanes.first();
    if (!parts.empty()) fault.others.emplace_back(lane, &op);
    std::string what = fmt::format("'{}'", op.source->text);
    if (op.barrier) what = fmt::format("barrier {}", barrier_id(op, lane));
    if (op.barrier && op.barrier->threads)
      what += fmt::format(", for {} threads,", block_.registers.read(*op.barrier->threads, lane));
    parts.push_back(fmt::format("{} from {} at {} on line {}", count_of(group.lanes.count(), "thread"),
                                block_.describe_thread(lane), what, op.source->position.line));
  }
  fault.message = "deadlock: all threads are waiting: " + join(parts, "; ");
  return fault;
}

}  // namespace kernspect::exec
