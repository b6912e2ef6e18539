#include "exec/compile/lower/lower.hpp"

namespace kernspect::jit {
namespace {

using Lowering = void (*)(Step&);

Lowering lowering_of(const ptx::Instruction& instruction) {
  using enum ptx::Family;
  switch (exec::family_of(instruction)) {
    case Integer: return lower_integer;
    case Float: return lower_float;
    case Conversion: return lower_conversion;
    case Comparison: return lower_comparison;
    case Move: return lower_move;
    case Memory: return instruction.opcode == Opcode::CpAsync ? lower_copy : lower_transfer;
    case Atomic: return lower_atomic;
    case Warp: return lower_warp;
    default: return nullptr;
  }
}

}  // namespace

Step::Step(Operands& around, std::span<const exec::Op> ops)
    : Form(*ops.front().source),
      writer(around),
      code(around.code),
      layout(around.plan.layout),
      op(ops.front()),
      later(ops.subspan(1)),
      guard(op.guard ? std::optional(around.read(*op.guard)) : std::nullopt) {}

Value Step::source(size_t index, uint32_t bits) {
  if (index >= op.in.size() || bits == 0 || bits > 64) throw Unsupported{};
  return resize(writer.read(op.in[index]), bits);
}

void Step::result(const Value& value, size_t index, bool is_signed) {
  if (index >= op.out.size()) throw Unsupported{};
  const Value filled = resize(value, bits_in(op.out[index]), is_signed);
  writer.write(op.out[index], guard ? select(*guard, filled, writer.read(op.out[index])) : filled);
}

Lanes Step::active() {
  return guard ? code.lanes_of(lanes_where(*guard)) : code.running;
}

bool can_lower(const exec::Op& op) {
  if (op.space == ptx::Space::ClusterShared) return false;
  return op.transfer == exec::Transfer::Next && lowering_of(*op.source) != nullptr;
}

void lower(Operands& writer, std::span<const exec::Op> ops) {
  Step step(writer, ops);
  lowering_of(step.instruction)(step);
  step.finish();
}

uint32_t access_size(const exec::Op& op) {
  if (op.from) return static_cast<uint32_t>(op.source->operands[2].constant().bits);
  return bytes_of(op.source->type()) * op.source->vector_size;
}

bool writes_memory(const exec::Op& op) {
  const Lowering lowering = lowering_of(*op.source);
  return lowering == lower_atomic || lowering == lower_copy || op.source->opcode == Opcode::St;
}

}  // namespace kernspect::jit
