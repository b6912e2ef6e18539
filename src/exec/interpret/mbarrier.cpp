#include "exec/interpret/mbarrier.hpp"

#include <cstring>

#include "exec/interpret/binder.hpp"

namespace kernspect::exec {
namespace {

// Changes the barrier, and returns the instruction's result.
using Change = std::function<uint64_t(MemoryBarrier& barrier, uint64_t operand, uint32_t lane)>;

uint64_t arrive(MemoryBarrier& barrier, uint64_t count, uint32_t lane) {
  if (count > barrier.pending) {
    throw Fault{FindingKind::Sync, lane,
                fmt::format("{} arrive at an mbarrier that waits for {}; has it been initialised?", count,
                            barrier.pending)};
  }
  const uint64_t before = barrier.pack();
  barrier.pending -= count;
  if (barrier.pending == 0) barrier = {barrier.expected, barrier.expected, barrier.phase ^ 1};
  return before;
}

Change take_change(Binder& in) {
  in.take(Modifier::NoComplete);
  switch (in.instruction.opcode) {
    case Opcode::MbarrierInit:
      return [](MemoryBarrier& barrier, uint64_t count, uint32_t lane) {
        if (count == 0 || count > low_bits(MemoryBarrier::kCountBits))
          throw Fault{FindingKind::Sync, lane, fmt::format("an mbarrier cannot count to {}", count)};
        return (barrier = {count, count}).pack();
      };
    case Opcode::MbarrierInval:
      return [](MemoryBarrier& barrier, uint64_t, uint32_t) { return (barrier = {}).pack(); };
    case Opcode::MbarrierArrive: return arrive;
    case Opcode::MbarrierArriveDrop:
      return [](MemoryBarrier& barrier, uint64_t count, uint32_t lane) {
        barrier.expected -= std::min(count, barrier.expected);
        return arrive(barrier, count, lane);
      };
    case Opcode::CpAsyncArrive:
      // The copies are already done, so without .noinc the increment and the arrival cancel.
      return [arrives = in.take(Modifier::Noinc)](MemoryBarrier& barrier, uint64_t, uint32_t lane) {
        return arrives ? arrive(barrier, 1, lane) : 0;
      };
    default:
      return [is_parity = in.take(Modifier::Parity)](MemoryBarrier& barrier, uint64_t state, uint32_t) {
        return barrier.phase ^ (is_parity ? state & 1 : MemoryBarrier::unpack(state).phase);
      };
  }
}

}  // namespace

void bind_mbarrier(Binder& in) {
  if (in.instruction.opcode == Opcode::MbarrierPendingCount) {
    in.use_lanes([](Lane& x) { return MemoryBarrier::unpack(x.a).pending; });
    return;
  }
  in.take(ptx::ModifierGroup::Order);
  in.action.run = [change = take_change(in)](const Op& op, Block& block) {
    block.note_poll(op, block.address_of(op, block.active().first()));
    block.for_each_active([&](uint32_t lane) {
      const uint64_t address = block.address_of(op, lane);
      uint8_t* host = block.memory.resolve(Site::of(op, Access::Modify), address, sizeof(uint64_t), lane);
      if (op.space != Space::Shared && window_around(address) != kSharedWindow)
        throw Fault{FindingKind::BadAccess, lane,
                    "an mbarrier must be in shared memory, but this one is not"};
      uint64_t bits = 0;
      std::memcpy(&bits, host, sizeof bits);
      MemoryBarrier barrier = MemoryBarrier::unpack(bits);
      block.registers.write(op.out[0], lane, change(barrier, block.registers.read(op.in[1], lane), lane));
      bits = barrier.pack();
      std::memcpy(host, &bits, sizeof bits);
    });
  };
}

}  // namespace kernspect::exec
