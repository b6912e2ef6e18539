#include "exec/lower/first_guesses.hpp"

namespace kernspect::exec {
namespace {

// The load is looked for among this many operations before the swap.
constexpr size_t kLongestUpdate = 512;

void mark_guess_before(std::vector<Op>& ops, size_t swap) {
  Slot compared = ops[swap].in[1];
  for (size_t at = swap; at-- > 0 && swap - at < kLongestUpdate;) {
    Op& op = ops[at];
    if (op.out.size() != 1 || op.out[0].row != compared.row || op.out[0].width != compared.width ||
        op.source == nullptr)
      continue;
    if (op.source->opcode != Opcode::Mov || op.in.size() != 1) {
      op.is_first_guess = op.source->opcode == Opcode::Ld && op.space == ops[swap].space;
      return;
    }
    compared = op.in[0];
  }
}

}  // namespace

void mark_first_guesses(Program& program) {
  for (size_t at = 0; at < program.ops.size(); ++at) {
    const Instruction* source = program.ops[at].source;
    if (source != nullptr && source->opcode == Opcode::Atom && source->has(Modifier::Cas) &&
        program.ops[at].in.size() > 1)
      mark_guess_before(program.ops, at);
  }
}

}  // namespace kernspect::exec
