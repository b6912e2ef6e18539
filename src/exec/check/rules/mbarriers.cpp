#include "exec/check/rules/mbarriers.hpp"

#include <cstring>

#include "exec/check/access/naming.hpp"
#include "exec/interpret/mbarrier.hpp"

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
    const auto found = live_.find(address);
    if (found != live_.end() && opcode == Opcode::MbarrierInval) {
      live_.erase(found);
    } else if (found != live_.end()) {
      if (!is_wait(opcode)) arrive(op, batch, lanes, address, found->second);
    } else if (state_.options.sync) {
      state_.log.add(Rule::MbarrierNotLive, op, op, [&] {
        return Finding{
            .message = fmt::format("'{}' uses {}, which is no initialised mbarrier", op.source->text,
                                   name_at(op, lane, address)),
            .places = {state_.log.place(op, order_.block(), lane)},
            .advice =
                "have one thread initialise it, and put __syncthreads() between that and its first use"};
      });
    }
  });
}

void Mbarriers::initialise(const Op& op, uint32_t lane, uint64_t address) {
  if (const auto found = live_.find(address); found != live_.end() && state_.options.sync) {
    const Live& old = found->second;
    state_.log.add(Rule::MbarrierLive, op, *old.init, [&] {
      return Finding{
          .message =
              fmt::format("the mbarrier at {} is initialised a second time", name_at(op, lane, address)),
          .places = {state_.log.place(op, order_.block(), lane, "second init"),
                     state_.log.place(*old.init, order_.block(), old.init_lane, "first init")},
          .advice = "initialise it once and in one thread, or end its life with mbarrier.inval first"};
    });
  }
  live_[address] = {&op, lane};
}

void Mbarriers::arrive(const Op& op, const Batch& batch, uint32_t lanes, uint64_t address, Live& barrier) {
  const Instruction& instruction = *op.source;
  const bool is_for_copies = instruction.opcode == Opcode::CpAsyncArrive;
  if (is_for_copies) barrier.copies_phase = barrier.phase;
  for_each_bit(lanes, [&](uint32_t bit) {
    const uint32_t lane = batch.warp * kWarpSize + bit;
    if (is_for_copies) copies_.hand_to(lane, address, barrier.phase);
    if (!is_for_copies || instruction.has(Modifier::Noinc))
      barrier.arrivals += block_.registers.read(op.in[1], lane);
  });
  if (!instruction.has(Modifier::Relaxed)) barrier.arrived.join(order_.clock_of_lanes(batch.warp, lanes));
  // Memory still has the count from before this operation.
  uint64_t bits = 0;
  std::memcpy(&bits, block_.memory.own_shared().host + address, sizeof bits);
  if (barrier.arrivals < MemoryBarrier::unpack(bits).pending) return;
  barrier.completed = barrier.arrived;
  ++barrier.phase;
}

void Mbarriers::after(const Op& op, std::span<const Batch> batches) {
  for_each_barrier(batches, [&](const Batch& batch, uint32_t lanes, uint64_t address) {
    const auto found = live_.find(address);
    if (found == live_.end()) return;
    found->second.arrivals = 0;
    if (is_wait(op.source->opcode)) acquire(op, batch.warp, lanes, address, found->second);
  });
}

void Mbarriers::acquire(const Op& op, uint32_t warp, uint32_t lanes, uint64_t address, Live& barrier) {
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
  batch.for_each([&](uint32_t lane, uint64_t address) {
    const auto after = live_.lower_bound(address + batch.size);
    if (after == live_.begin() || std::prev(after)->first + sizeof(uint64_t) <= address) return;
    const uint64_t start = std::prev(after)->first;
    const Live& barrier = std::prev(after)->second;
    state_.log.add(Rule::MbarrierOverwritten, *site.op, *barrier.init, [&] {
      return Finding{.message = fmt::format("an ordinary access reaches the live mbarrier at {}",
                                            name_at(*site.op, lane, start)),
                     .places = {state_.log.place(*site.op, order_.block(), lane, name_access(site)),
                                state_.log.place(*barrier.init, order_.block(), barrier.init_lane, "init")},
                     .advice = "end its life with mbarrier.inval before its memory serves for anything else"};
    });
  });
}

}  // namespace kernspect::exec
