#include "ptx/analysis/element_types.hpp"

namespace kernspect::ptx {
namespace {

// Bit tricks, selections and tests for equality are also applied to floats held as integers.
bool computes(const Instruction& instruction) {
  switch (instruction.opcode) {
    case Opcode::Mov:
    case Opcode::Selp:
    case Opcode::Slct:
    case Opcode::Shr:
    case Opcode::Bfe:
    case Opcode::Cvta: return false;
    case Opcode::Setp:
      return is_float(instruction.type()) ||
             !(instruction.has(Modifier::Eq) || instruction.has(Modifier::Ne));
    case Opcode::Cvt:
      return is_float(instruction.types[0]) || is_float(instruction.types[1]) ||
             is_signed(instruction.types[1]);
    default: return instruction.info().effect == Effect::Pure && !instruction.is_opaque();
  }
}

Type unpacked(Type type) {
  if (type == Type::F16x2) return Type::F16;
  if (type == Type::BF16x2) return Type::BF16;
  return type == Type::F32x2 ? Type::F32 : type;
}

void include(std::optional<Type>& known, Type type) {
  known = known ? agree(*known, type) : type;
}

}  // namespace

Type agree(Type a, Type b) {
  if (a == b) return a;
  if (is_integer(a) && is_integer(b) && bits_of(a) == bits_of(b)) return is_signed(a) ? a : b;
  return Type::None;
}

ElementTypes::ElementTypes(const Body& body) : computed_as_(body.registers.size()) {
  for (const Instruction& instruction : body.instructions) {
    if (!computes(instruction)) continue;
    for (size_t i = 0; i < instruction.operands.size(); ++i) {
      const Type type = instruction.operand_type(i);
      const Operand& operand = instruction.operands[i];
      if (operand.is(OperandKind::Register) && scalar_type_of(unpacked(type)))
        include(computed_as_[operand.id], type);
    }
  }
}

Type ElementTypes::of_access(const Instruction& instruction) const {
  const Type declared = instruction.type();
  switch (instruction.opcode) {
    case Opcode::Atom:
    case Opcode::Red: return scalar_type_of(unpacked(declared)) ? unpacked(declared) : Type::None;
    case Opcode::Ld:
    case Opcode::Ldu:
    case Opcode::St: break;
    default: return is_float(declared) && scalar_type_of(declared) ? declared : Type::None;
  }
  if (is_float(declared)) return unpacked(declared);
  std::optional<Type> computed;
  for (const Operand& part : instruction.operands[instruction.opcode == Opcode::St ? 1 : 0].parts()) {
    if (!part.is(OperandKind::Register)) continue;
    if (const std::optional<Type>& type = computed_as_[part.id]) include(computed, *type);
  }
  const Type type = computed.value_or(Type::None);
  if (is_integer(type) && is_integer(declared) && bits_of(declared) < bits_of(type)) return declared;
  return bits_of(type) == bits_of(declared) ? unpacked(type) : Type::None;
}

}  // namespace kernspect::ptx
