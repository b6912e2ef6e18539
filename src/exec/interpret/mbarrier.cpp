// The instructions of `mbarrier`. state/mbarrier.hpp has the barrier itself.
#include "exec/interpret/binder.hpp"

namespace kernspect::exec {
namespace {

// Does an instruction for one lane, and returns its result.
using BarrierStep = std::function<uint64_t(const SharedPlace& place, uint64_t operand, uint32_t lane)>;

uint64_t initialise(const SharedPlace& place, uint64_t count, uint32_t lane) {
  if (count == 0 || count > low_bits(MemoryBarrier::kCountBits))
    throw Fault{FindingKind::Sync, lane, fmt::format("an mbarrier cannot count to {}", count)};
  MemoryBarrier{count, count}.store_at(place);
  return 0;
}

BarrierStep take_arrival(Binder& in) {
  in.take(Modifier::NoComplete);
  return
      [drops = in.instruction.opcode == Opcode::MbarrierArriveDrop, announces = in.take(Modifier::ExpectTx)](
          const SharedPlace& place, uint64_t operand, uint32_t lane) {
        const uint64_t count = announces ? 1 : operand;
        return change_barrier(
                   place, {announces ? static_cast<uint32_t>(operand) : int64_t{0}, drops ? count : 0, count},
                   lane)
            .pack();
      };
}

BarrierStep take_wait(Binder& in) {
  return [&op = in.op, is_parity = in.take(Modifier::Parity)](const SharedPlace& place, uint64_t state,
                                                              uint32_t lane) {
    const uint64_t is_over =
        MemoryBarrier::at(place).phase ^ (is_parity ? state & 1 : MemoryBarrier::unpack(state).phase);
    if (is_over == 0 && place.owner->is_audited()) place.owner->note_vain_wait(op, lane, place);
    return is_over;
  };
}

BarrierStep take_step(Binder& in) {
  switch (in.instruction.opcode) {
    case Opcode::MbarrierInit: return initialise;
    case Opcode::MbarrierInval:
      return [](const SharedPlace& place, uint64_t, uint32_t) {
        MemoryBarrier{}.store_at(place);
        return 0;
      };
    case Opcode::MbarrierArrive:
    case Opcode::MbarrierArriveDrop: return take_arrival(in);
    case Opcode::MbarrierExpectTx:
    case Opcode::MbarrierCompleteTx:
      return [sign = in.instruction.opcode == Opcode::MbarrierExpectTx ? 1 : -1](
                 const SharedPlace& place, uint64_t bytes, uint32_t lane) {
        return change_barrier(place, {.bytes = sign * int64_t{static_cast<uint32_t>(bytes)}}, lane).pack();
      };
    case Opcode::CpAsyncArrive:
      // The copies are already done, so without .noinc the increment and the arrival cancel.
      return [arrives = in.take(Modifier::Noinc)](const SharedPlace& place, uint64_t, uint32_t lane) {
        return arrives ? change_barrier(place, {.arrivals = 1}, lane).pack() : 0;
      };
    default: return take_wait(in);
  }
}

SharedPlace find_barrier(const Op& op, Block& block, uint64_t address, uint32_t lane) {
  if (op.space == Space::Shared) {
    return {&block, static_cast<uint32_t>(address),
            block.memory.resolve(Site::of(op, Access::Modify), address, sizeof(uint64_t), lane)};
  }
  if (op.space != Space::ClusterShared && window_around(address) != kSharedWindow) {
    block.memory.resolve(Site::of(op, Access::Modify), address, sizeof(uint64_t), lane);
    throw Fault{FindingKind::BadAccess, lane, "an mbarrier must be in shared memory, but this one is not"};
  }
  return block.reach_shared(static_cast<uint32_t>(address), sizeof(uint64_t), sizeof(uint64_t),
                            Access::Modify, lane);
}

}  // namespace

void bind_mbarrier(Binder& in) {
  if (in.instruction.opcode == Opcode::MbarrierPendingCount) {
    in.use_lanes([](Lane& x) { return MemoryBarrier::unpack(x.a).pending; });
    return;
  }
  in.take(ptx::ModifierGroup::Order);
  const bool waits =
      in.instruction.opcode == Opcode::MbarrierTestWait || in.instruction.opcode == Opcode::MbarrierTryWait;
  in.action.run = [waits, step = take_step(in)](const Op& op, Block& block) {
    block.note_poll(op, block.address_of(op, block.active().first()));
    // Whole warps wait for one barrier, so a lane that asks what the last one did gets the same answer.
    std::optional<std::pair<uint64_t, uint64_t>> last;
    uint64_t result = 0;
    block.for_each_active([&](uint32_t lane) {
      const std::pair question(block.address_of(op, lane), block.registers.read(op.in[1], lane));
      if (std::exchange(last, question) != question || !waits)
        result = step(find_barrier(op, block, question.first, lane), question.second, lane);
      block.registers.write(op.out[0], lane, result);
    });
  };
}

}  // namespace kernspect::exec
