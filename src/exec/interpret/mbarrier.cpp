// Barriers in shared memory. The ISA leaves their 64 bits opaque, so the layout is our own.
#include <cstring>

#include "exec/interpret/instructions.hpp"

namespace kernspect::exec {
namespace {

struct MemoryBarrier {
  static constexpr uint32_t kCountBits = 20;

  uint64_t pending = 0;
  uint64_t expected = 0;
  uint64_t phase = 0;

  static MemoryBarrier unpack(uint64_t bits) {
    return {bits & low_bits(kCountBits), bits >> kCountBits & low_bits(kCountBits),
            bits >> (2 * kCountBits) & 1};
  }

  uint64_t pack() const { return pending | expected << kCountBits | phase << (2 * kCountBits); }
};

// Changes the barrier, and returns the instruction's result.
using Action = std::function<uint64_t(MemoryBarrier& barrier, uint64_t operand, uint32_t lane)>;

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

Action take_action(Decoder& in) {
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

void decode_mbarrier(Decoder& in) {
  if (in.instruction.opcode == Opcode::MbarrierPendingCount) {
    in.emit_lanes([](Lane& x) { return MemoryBarrier::unpack(x.a).pending; });
    return;
  }
  in.take(ptx::ModifierGroup::Order);
  const size_t first = writes_operand(in.instruction, 0) ? 1 : 0;
  const Slot result = first == 1 ? in.destination(in.operand(0)) : in.context.rows.sink();
  const Slot operand =
      in.operand_count() > first + 1 ? in.source(first + 1) : in.context.rows.constant(Width::Word, 1);
  const auto run = [=, action = take_action(in)](const Op& op, Machine& machine) {
    machine.note_poll(op, machine.address_of(op, machine.active().first()));
    machine.active().for_each([&](uint32_t lane) {
      const uint64_t address = machine.address_of(op, lane);
      uint8_t* host = machine.memory.resolve(Site::of(op, Access::Modify), address, sizeof(uint64_t), lane);
      if (op.space != Space::Shared && window_around(address) != kSharedWindow)
        throw Fault{FindingKind::BadAccess, lane,
                    "an mbarrier must be in shared memory, but this one is not"};
      uint64_t bits = 0;
      std::memcpy(&bits, host, sizeof bits);
      MemoryBarrier barrier = MemoryBarrier::unpack(bits);
      machine.registers.write(result, lane, action(barrier, machine.registers.read(operand, lane), lane));
      bits = barrier.pack();
      std::memcpy(host, &bits, sizeof bits);
    });
  };
  in.emit(run, in.address(in.operand(first), in.instruction.space()));
}

}  // namespace kernspect::exec
