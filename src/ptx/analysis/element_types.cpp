#include "ptx/analysis/element_types.hpp"

#include <algorithm>

namespace kernspect::ptx {
namespace {

// Returns true if an instruction's type hints at the type of its operands. That is not so for moves, bit
// tricks, selections and tests for equality, which are also applied to floats that are held as integers.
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

// Returns true if operands of `type` would give garbage with another type's bits in them. Integer
// instructions that only compare, or that work on packed values, are applied to other types on purpose.
bool proves(const Instruction& instruction, Type type) {
  using enum Opcode;
  if (is_float(type)) return true;
  constexpr std::array kArithmetic = {Add, Sub, Mul, Mad, Div, Rem, Neg, Abs, Cvt};
  return std::ranges::count(kArithmetic, instruction.opcode) > 0;
}

// Returns true if the instruction loads a float argument or a float constant. That is surely a float, even if
// the code only stores it.
bool makes_float(const Instruction& instruction) {
  if (!is_float(instruction.type()) || instruction.operands.size() < 2) return false;
  if (instruction.opcode == Opcode::Ld) return instruction.space() == Space::Param;
  return instruction.opcode == Opcode::Mov && instruction.operands[1].is(OperandKind::Constant);
}

bool is_plain_access(const Instruction& instruction) {
  return instruction.opcode == Opcode::Ld || instruction.opcode == Opcode::Ldu ||
         instruction.opcode == Opcode::St;
}

std::span<const Operand> moved_values(const Instruction& access) {
  return access.operands[access.opcode == Opcode::St ? 1 : 0].parts();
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

ElementTypes::ElementTypes(const Body& body) : registers_(body.registers.size()) {
  for (const Instruction& instruction : body.instructions) {
    const bool is_computation = computes(instruction);
    const bool moves_bits = instruction.opcode == Opcode::Mov && !is_float(instruction.type());
    for (size_t i = 0; i < instruction.operands.size(); ++i) {
      if (!instruction.operands[i].is(OperandKind::Register)) continue;
      RegisterUse& use = registers_[instruction.operands[i].id];
      use.is_taken_apart |= moves_bits;
      use.is_proven |= i == 0 && makes_float(instruction);
      if (!is_computation) continue;
      const Type type = instruction.operand_type(i);
      if (!scalar_type_of(unpacked(type))) continue;
      include(use.computed_as, type);
      use.is_proven |= proves(instruction, type);
    }
  }
}

AccessedElement ElementTypes::of_access(const Instruction& instruction) const {
  const Type type = type_of(instruction);
  return {type, type == Type::None ? ElementProof::None : proof_of(instruction, type),
          is_plain_access(instruction) ? bytes_of(instruction.type()) : 0};
}

ElementProof ElementTypes::proof_of(const Instruction& instruction, Type element) const {
  if (!is_plain_access(instruction)) {
    const bool is_arithmetic = is_float(instruction.type()) || instruction.has(Modifier::Add);
    return is_arithmetic ? ElementProof::Type : ElementProof::None;
  }
  // Vectors of floats are the usual way to copy anything quickly.
  bool is_only_copied = is_float(instruction.type()) && instruction.vector_size == 1;
  for (const Operand& part : moved_values(instruction)) {
    if (!part.is(OperandKind::Register)) continue;
    const RegisterUse& use = registers_[part.id];
    const bool is_reinterpreted =
        use.computed_as && is_float(element) && unpacked(*use.computed_as) != element;
    if (use.is_proven && !is_reinterpreted)
      return is_float(element) && is_integer(instruction.type()) ? ElementProof::Bits : ElementProof::Type;
    is_only_copied &= !use.is_taken_apart && !is_reinterpreted;
  }
  return is_only_copied ? ElementProof::Width : ElementProof::None;
}

Type ElementTypes::type_of(const Instruction& instruction) const {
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
  for (const Operand& part : moved_values(instruction)) {
    if (!part.is(OperandKind::Register)) continue;
    if (const std::optional<Type>& type = registers_[part.id].computed_as) include(computed, *type);
  }
  const Type type = computed.value_or(Type::None);
  if (is_integer(type) && is_integer(declared) && bits_of(declared) < bits_of(type)) return declared;
  return bits_of(type) == bits_of(declared) ? unpacked(type) : Type::None;
}

}  // namespace kernspect::ptx
