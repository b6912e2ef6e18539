#include "exec/check/rules/mbarriers.hpp"

#include <cstring>

#include "exec/check/access/naming.hpp"

namespace kernspect::exec {
namespace {

// Calls `visit(batch, lanes, address)` for the lanes of each warp that use one barrier.
template <class Visit>
void for_each_barrier(std::span<const Batch> batches, const Visit& visit) {
  for (const Batch& batch : batches) {
    for (uint32_t left = batch.area == Area::Shared ? batch.lanes : 0; left != 0;) {
      const uint64_t address = batch.addresses[std::countr_zero(left)];
      uint32_t lanes = 0;
      for_each_bit(left, [&](uint32_t bit) { lanes |= (batch.addresses[bit] == address ? 1U : 0U) << bit; });
      visit(batch, lanes, address);
      left &= ~lanes;
    }
  }
}

bool is_wait(Opcode opcode) {
  return opcode == Opcode::MbarrierTestWait || opcode == Opcode::MbarrierTryWait;
}

}  // namespace

std::string Mbarriers::name_at(const Op& op, uint32_t lane, uint64_t address) const {
  return name_location(block_, {&op}, Area::Shared, nullptr, lane, address);
}

void Mbarriers::before(const Op& op, std::span<const Batch> batches) {
  const Opcode opcode = op.source->opcode;
  state_.log.note(Caveat::OneSchedule);
  for_each_barrier(batches, [&](const Batch& batch, uint32_t lanes, uint64_t address) {
    const uint32_t lane = batch.warp * kWarpSize + std::countr_zero(lanes);
    if (opcode == Opcode::MbarrierInit) return initialise(op, lane, address);
    LiveMbarrier* barrier = expect_live(op, lane, batch.rank, address);
    if (barrier == nullptr || is_wait(opcode)) return;
    if (opcode != Opcode::MbarrierInval) return arrive(op, batch, lanes, address, *barrier);
    live_.erase(address);
  });
}

LiveMbarrier* Mbarriers::find(uint32_t rank, uint64_t address) {
  std::map<uint64_t, LiveMbarrier>& live = records_.blocks[rank].mbarriers;
  const auto found = live.find(address);
  return found != live.end() ? &found->second : nullptr;
}

LiveMbarrier* Mbarriers::expect_live(const Op& op, uint32_t lane, uint32_t rank, uint64_t address) {
  LiveMbarrier* barrier = find(rank, address);
  if (barrier != nullptr || !state_.options.sync) return barrier;
  state_.log.add(Rule::MbarrierNotLive, op, op, [&] {
    return Finding{
        .message = fmt::format("'{}' uses {}{}, which is no initialised mbarrier", op.source->text,
                               name_at(op, lane, address), rank == block_.rank ? "" : " in another block"),
        .places = {state_.log.place(op, order_.block(), lane)},
        .advice = fmt::format("have one thread initialise it, and put {} between that and its first use",
                              rank == block_.rank ? "__syncthreads()" : "cluster.sync()")};
  });
  return nullptr;
}

void Mbarriers::complete_phase(uint32_t offset) {
  LiveMbarrier* barrier = find(block_.rank, offset);
  if (barrier == nullptr) return;
  barrier->completed = barrier->arrived;
  ++barrier->phase;
}

void Mbarriers::initialise(const Op& op, uint32_t lane, uint64_t address) {
  if (const auto found = live_.find(address); found != live_.end() && state_.options.sync) {
    const LiveMbarrier& old = found->second;
    state_.log.add(Rule::MbarrierLive, op, *old.init, [&] {
      return Finding{
          .message =
              fmt::format("the mbarrier at {} is initialised a second time", name_at(op, lane, address)),
          .places = {state_.log.place(op, order_.block(), lane, "second init"),
                     state_.log.place(*old.init, order_.block(), old.init_lane, "first init")},
          .advice = "initialise it once and in one thread, or end its life with mbarrier.inval first"};
    });
  }
  live_[address] = {&op, lane, state_.channels.open()};
}

void Mbarriers::arrive(const Op& op, const Batch& batch, uint32_t lanes, uint64_t address,
                       LiveMbarrier& barrier) {
  const Instruction& instruction = *op.source;
  if (instruction.opcode == Opcode::CpAsyncArrive) {
    barrier.copies_phase = barrier.phase;
    for_each_bit(
        lanes, [&](uint32_t bit) { copies_.hand_to(batch.warp * kWarpSize + bit, address, barrier.phase); });
  }
  // A fence before a relaxed arrival makes it a release. Where that fence stands is not followed.
  if (!instruction.has(Modifier::Relaxed) || state_.sites.has_fences())
    barrier.arrived.join(order_.clock_of_lanes(batch.warp, lanes));
}

void Mbarriers::after(const Op& op, std::span<const Batch> batches) {
  if (!is_wait(op.source->opcode)) return;
  for_each_barrier(batches, [&](const Batch& batch, uint32_t lanes, uint64_t address) {
    if (LiveMbarrier* barrier = find(batch.rank, address)) acquire(op, batch.warp, lanes, address, *barrier);
  });
}

void Mbarriers::acquire(const Op& op, uint32_t warp, uint32_t lanes, uint64_t address,
                        LiveMbarrier& barrier) {
  const uint32_t successful = lanes & block_.registers.predicate(op.out[0], warp);
  if (successful == 0) return;
  if (barrier.copies_phase) {
    // A completed copy is stamped as its own thread's, so the phase must know that thread up to now.
    const Mask owners = copies_.complete_for(address, barrier.phase);
    for (uint32_t each = 0; each < block_.warps; ++each) {
      if (owners.warps[each] != 0) barrier.completed.join(order_.clock_of_lanes(each, owners.warps[each]));
    }
    barrier.arrived.join(barrier.completed);
    if (barrier.copies_phase < barrier.phase) barrier.copies_phase.reset();
  }
  // A relaxed wait orders nothing by itself, but the fence that may follow it is not followed here.
  order_.learn(warp, successful, barrier.completed);
}

void Mbarriers::check_against_live(const Batch& batch) {
  const AccessSite& site = state_.sites[batch.site];
  const std::map<uint64_t, LiveMbarrier>& live = records_.blocks[batch.rank].mbarriers;
  batch.for_each([&](uint32_t lane, uint64_t address) {
    const auto after = live.lower_bound(address + batch.size);
    if (after == live.begin() || std::prev(after)->first + sizeof(uint64_t) <= address) return;
    const uint64_t start = std::prev(after)->first;
    const LiveMbarrier& barrier = std::prev(after)->second;
    state_.log.add(Rule::MbarrierOverwritten, *site.op, *barrier.init, [&] {
      return Finding{.message = fmt::format("an ordinary access reaches the live mbarrier at {}",
                                            name_at(*site.op, lane, start)),
                     .places = {state_.log.place(*site.op, order_.block(), lane, name_access(site)),
                                state_.log.place(*barrier.init, block_.cluster.block(batch.rank).number(),
                                                 barrier.init_lane, "init")},
                     .advice = "end its life with mbarrier.inval before its memory serves for anything else"};
    });
  });
}

}  // namespace kernspect::exec
