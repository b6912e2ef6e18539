#include "exec/ir/integer_form.hpp"

#include <algorithm>

namespace kernspect::exec {
namespace {

bool is_any_of(Opcode opcode, std::initializer_list<Opcode> choices) {
  return std::ranges::count(choices, opcode) != 0;
}

uint8_t take_mode(Form& form, std::initializer_list<Modifier> modes) {
  const std::optional<size_t> mode = form.take_one(modes);
  return mode ? static_cast<uint8_t>(*mode + 1) : 0;
}

void take_arithmetic(Form& form, IntegerForm& result) {
  using enum Opcode;
  const Opcode opcode = result.opcode;
  const Type type = form.instruction.type();
  if (is_any_of(opcode, {Mul, Mad, Madc, Mul24, Mad24, Dp2a}))
    result.part = static_cast<ProductPart>(form.require_one({Modifier::Lo, Modifier::Hi, Modifier::Wide}));
  if (result.part == ProductPart::Whole && result.type.bits > 32) throw Unsupported{"its result is too wide"};
  result.takes_carry = is_any_of(opcode, {Addc, Subc, Madc});
  result.gives_carry = (result.takes_carry || is_any_of(opcode, {Add, Sub, Mad})) && form.take(Modifier::Cc);
  if (result.takes_carry || result.gives_carry || result.type.bits > 32) return;
  if (is_any_of(opcode, {Mad, Mad24}) && result.part == ProductPart::High)
    result.saturates = form.take(Modifier::Sat);
  if (!is_any_of(opcode, {Add, Sub, Min, Max, Neg, Abs})) return;
  result.saturates = form.take(Modifier::Sat);
  result.rectifies = form.take(Modifier::Relu);
  if (type == Type::U16x2 || type == Type::S16x2) result.packed_bits = 16;
  if (type == Type::U8x4 || type == Type::S8x4) result.packed_bits = 8;
}

bool ignores_sign(const IntegerForm& form) {
  using enum Opcode;
  return is_any_of(form.opcode, {Add, Sub, Neg, Mul, Mad}) && form.part == ProductPart::Low &&
         !form.saturates && !form.rectifies;
}

}  // namespace

IntegerForm take_integer_form(Form& form) {
  using enum Opcode;
  const Instruction& instruction = form.instruction;
  IntegerForm result{instruction.opcode, IntegerType::of(instruction.type())};
  if (result.type.bits == 0 || result.type.bits > 64) throw Unsupported{"one of its types is not supported"};
  take_arithmetic(form, result);
  if (is_any_of(result.opcode, {Cvt, Dp2a, Dp4a})) result.second_type = IntegerType::of(instruction.types[1]);
  if (is_any_of(result.opcode, {Shf, Bmsk, Szext}))
    result.clamps = form.require_one({Modifier::Clamp, Modifier::Wrap}) == 0;
  switch (result.opcode) {
    case Cvt: result.saturates = form.take(Modifier::Sat); break;
    case Shf: result.goes_left = form.require_one({Modifier::L, Modifier::R}) == 0; break;
    case Bfind: result.gives_shift = form.take(Modifier::Shiftamt); break;
    case Prmt:
      result.mode = take_mode(
          form, {Modifier::F4e, Modifier::B4e, Modifier::Rc8, Modifier::Ecl, Modifier::Ecr, Modifier::Rc16});
      break;
    case Lop3:
      if (instruction.operands.size() < 5 || !instruction.operands[4].is_integer())
        throw Unsupported{"its table must be a constant"};
      result.table = static_cast<uint8_t>(instruction.operands[4].constant().bits);
      result.mode = take_mode(form, {Modifier::And, Modifier::Or});
      break;
    default: break;
  }
  if (ignores_sign(result)) result.type.is_signed = false;
  return result;
}

}  // namespace kernspect::exec
