#include "exec/compile/lower/lower.hpp"

namespace kernspect::jit {
namespace {

using Family = void (*)(Step&);

Family family_of(const ptx::Instruction& instruction) {
  using enum ptx::Opcode;
  // clang-format off
  switch (instruction.opcode) {
    case Abs: case Add: case Div: case Mad: case Max: case Min: case Mul: case Neg: case Rem: case Sub:
      return is_float(instruction.type()) ? lower_float : lower_integer;
    case Copysign: case Ex2: case Fma: case Rcp: case Rsqrt: case Sqrt:
      return lower_float;
    case And: case Bfe: case Bfi: case Brev: case Clz: case Lop3: case Not: case Or: case Popc: case Prmt:
    case Bmsk: case Shf: case Shl: case Shr: case Xor:
      return lower_bits;
    case Cvt:
      return lower_conversion;
    case Cvta: case Mov: case Selp:
      return lower_move;
    case Setp:
      return lower_comparison;
    case Ld: case Ldu: case St:
      return lower_transfer;
    case Atom: case Red:
      return lower_atomic;
    default:
      throw Unsupported{};
  }
  // clang-format on
}

}  // namespace

Step::Step(SegmentWriter& segment, std::span<const exec::Op> ops)
    : writer(segment),
      code(segment.code),
      op(ops.front()),
      instruction(*op.source),
      later(ops.subspan(1)),
      guard(op.guard ? std::optional(segment.read(*op.guard)) : std::nullopt),
      left_(instruction.modifiers) {
  take(ptx::ModifierGroup::Hint);
}

std::optional<size_t> Step::take_one(std::initializer_list<Modifier> choices) {
  for (size_t i = 0; i < choices.size(); ++i) {
    if (take(std::data(choices)[i])) return i;
  }
  return std::nullopt;
}

void Step::finish() const {
  if (!left_.empty()) throw Unsupported{};
}

Value Step::source(size_t index, uint32_t bits) {
  if (index >= op.in.size() || bits == 0 || bits > 64) throw Unsupported{};
  return resize(writer.read(op.in[index]), bits);
}

void Step::result(const Value& value, size_t index, bool is_signed) {
  if (index >= op.out.size()) throw Unsupported{};
  const Value old = writer.read(op.out[index]);
  const Value filled = resize(value, old.type.bits, is_signed);
  writer.write(op.out[index], guard ? select(*guard, filled, old) : filled);
}

void lower(SegmentWriter& writer, std::span<const exec::Op> ops) {
  if (!ops.front().is_instruction) throw Unsupported{};
  const Family family = family_of(*ops.front().source);
  Step step(writer, ops);
  family(step);
  step.finish();
}

std::optional<exec::Access> access_of(const exec::Op& op) {
  const Family family = family_of(*op.source);
  if (family == lower_atomic) return exec::Access::Modify;
  if (family != lower_transfer) return std::nullopt;
  return op.source->opcode == Opcode::St ? exec::Access::Write : exec::Access::Read;
}

}  // namespace kernspect::jit
