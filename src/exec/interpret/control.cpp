// Branches, exits and the block's barriers.
#include "exec/interpret/instructions.hpp"

namespace kernspect::exec {
namespace {

void jump(const Op& op, Machine& machine) {
  machine.scheduler.branch(machine.active(), op.targets[0]);
}

void jump_by_index(const Op& op, Machine& machine) {
  const Mask lanes = machine.active();
  lanes.for_each([&](uint32_t lane) {
    const uint64_t index = machine.registers.read(op.in[0], lane);
    if (index >= op.targets.size())
      throw Fault{FindingKind::OutOfBounds, lane,
                  fmt::format("branch to target {} of {}", index, op.targets.size())};
    machine.scheduler.jump(Mask::of_lane(lane), op.targets[index]);
  });
}

uint32_t block_of(const Decoder& in, const Operand& label) {
  return in.context.flow.block_at[in.context.routine.body.labels[label.id].instruction];
}

void decode_indexed_branch(Decoder& in) {
  const Slot index = in.source(0);
  Op& op = in.emit(jump_by_index);
  op.in = {index};
  for (const Operand& target : in.context.routine.body.labels[in.operand(1).id].targets)
    op.targets.push_back(block_of(in, target));
}

}  // namespace

Op make_jump(uint32_t block) {
  return {.run = jump, .targets = {block}};
}

void decode_control(Decoder& in) {
  in.take(Modifier::Uni);
  switch (in.instruction.opcode) {
    case Opcode::Bra: in.emit(jump).targets = {block_of(in, in.operand(0))}; break;
    case Opcode::Ret: in.emit(jump).targets = {in.context.flow.exit()}; break;
    case Opcode::Brx: decode_indexed_branch(in); break;
    case Opcode::Exit:
      in.emit([](const Op&, Machine& machine) { machine.scheduler.exit(machine.active()); });
      break;
    case Opcode::Nanosleep: in.emit([](const Op&, Machine& machine) { machine.note_poll(); }); break;
    default:
      in.emit([](const Op& op, Machine& machine) {
        throw Fault{FindingKind::Trap, machine.active().first(),
                    fmt::format("the kernel ran '{}'", op.source->text)};
      });
  }
}

void decode_barrier(Decoder& in) {
  const Opcode opcode = in.instruction.opcode;
  const bool reduces = opcode == Opcode::BarRed || opcode == Opcode::BarrierRed;
  const size_t first = reduces ? 1 : 0;
  const size_t end = in.operand_count() - first;
  in.take(Modifier::Sync);
  in.take(Modifier::Aligned);
  Barrier barrier{.id = in.source(first),
                  .has_constant_id = in.operand(first).is_integer(),
                  .only_arrives = opcode == Opcode::BarArrive || opcode == Opcode::BarrierArrive};
  if (first + 1 < end) barrier.threads = in.source(in.operand(first + 1), Type::B32);
  std::vector<Slot> vote;
  if (reduces) {
    barrier.reduction =
        static_cast<Barrier::Reduction>(1 + in.require_one({Modifier::Popc, Modifier::And, Modifier::Or}));
    vote = {in.source(in.operand(end), Type::Pred)};
  }
  Op& op = in.emit([](const Op& self, Machine& machine) { machine.waits.arrive_at_barrier(self); });
  op.barrier = std::make_shared<const Barrier>(barrier);
  op.in = std::move(vote);
  if (reduces) op.out = {in.destination(in.operand(0))};
}

}  // namespace kernspect::exec
