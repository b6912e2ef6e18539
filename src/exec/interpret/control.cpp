// Branches, exits and the block's barriers.
#include "exec/interpret/binder.hpp"

namespace kernspect::exec {
namespace {

void jump_by_index(const Op& op, Block& block) {
  const Mask lanes = block.active();
  lanes.for_each([&](uint32_t lane) {
    const uint64_t index = block.registers.read(op.in[0], lane);
    if (index >= op.targets.size())
      throw Fault{FindingKind::OutOfBounds, lane,
                  fmt::format("branch to target {} of {}", index, op.targets.size())};
    block.scheduler.jump(Mask::of_lane(lane), op.targets[index]);
  });
}

void trap(const Op& op, Block& block) {
  throw Fault{FindingKind::Trap, block.active().first(), fmt::format("the kernel ran '{}'", op.source->text)};
}

}  // namespace

void run_jump(const Op& op, Block& block) {
  block.scheduler.branch(block.active(), op.targets[0]);
}

void run_exit(const Op&, Block& block) {
  block.scheduler.exit(block.active());
}

void bind_control(Binder& in) {
  in.take(Modifier::Uni);
  switch (in.instruction.opcode) {
    case Opcode::Brx: in.action.run = jump_by_index; break;
    case Opcode::Nanosleep: in.action.run = [](const Op&, Block& block) { block.note_poll(); }; break;
    default: in.action.run = trap;
  }
}

void bind_barrier(Binder& in) {
  in.take(Modifier::Sync);
  in.take(Modifier::Aligned);
  if (!in.op.out.empty()) in.take_one({Modifier::Popc, Modifier::And, Modifier::Or});
  in.action.run = [](const Op& op, Block& block) { block.waits.arrive_at_barrier(op); };
}

}  // namespace kernspect::exec
