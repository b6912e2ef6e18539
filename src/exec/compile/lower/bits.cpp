// Logic, shifts and bit fields.
#include "exec/compile/lower/lower.hpp"

namespace kernspect::jit {
namespace {

// LLVM's shifts are undefined from the value's width on, where PTX's go on filling. `count` has 32 bits.
Value shift(std::string_view instruction, const Value& a, const Value& count) {
  const uint32_t bits = a.type.bits;
  if (count.constant && *count.constant < bits) return binary(instruction, a, a.integer(*count.constant));
  const Value fits = compare("ult", count, count.integer(bits));
  const Value shifted = binary(instruction, a, resize(select(fits, count, count.integer(bits - 1)), bits));
  return instruction == "ashr" ? shifted : select(fits, shifted, a.integer(0));
}

// A bit field's position or length. Only the 32-bit forms cut it to 8 bits, as in the interpreter.
Value field_operand(Step& step, size_t index) {
  Value whole = step.source(index, 32);
  if (bits_of(step.instruction.type()) == 64) return whole;
  return whole.constant ? whole.integer(*whole.constant & 0xff) : whole & 0xff;
}

Value mask_of_length(const Value& like, const Value& length) {
  return ~shift("shl", like.integer(UINT64_MAX), length);
}

Value extract_field(Step& step, bool is_signed) {
  const Value a = step.source(0);
  const Value shifted = shift(is_signed ? "ashr" : "lshr", a, field_operand(step, 1));
  const Value mask = mask_of_length(a, field_operand(step, 2));
  if (!is_signed) return shifted & mask;
  const Value sign = mask ^ (mask >> 1);
  return ((shifted & mask) ^ sign) - sign;
}

Value insert_field(Step& step) {
  const Value a = step.source(0);
  const Value b = step.source(1);
  const Value position = field_operand(step, 2);
  const Value mask = shift("shl", mask_of_length(a, field_operand(step, 3)), position);
  return b ^ ((b ^ shift("shl", a, position)) & mask);
}

Value look_up(Step& step) {
  const uint64_t table = step.instruction.operands[4].constant().bits;
  const std::array sources = {step.source(0), step.source(1), step.source(2)};
  Value result = sources[0].integer(0);
  for (uint32_t row = 0; row < 8; ++row) {
    if ((table >> row & 1) == 0) continue;
    Value term = result.integer(UINT64_MAX);
    for (size_t i = 0; i < sources.size(); ++i)
      term = term & ((row & 4U >> i) != 0 ? sources[i] : ~sources[i]);
    result = result | term;
  }
  return result;
}

Value permute(Step& step) {
  const std::array sources = {step.source(0), step.source(1), step.source(2)};
  Value result = sources[0].integer(0);
  for (uint32_t i = 0; i < 4; ++i) {
    const Value selector = sources[2] >> 4 * i;
    const auto has = [&](uint64_t bit) { return compare("ne", selector & bit, selector.integer(0)); };
    const Value word = select(has(4), sources[1], sources[0]);
    const Value byte = binary("lshr", word, (selector & 3) << 3) & 0xff;
    const Value sign = -(byte >> 7) & 0xff;
    result = result | select(has(8), sign, byte) << 8 * i;
  }
  return result;
}

Value funnel_shift(Step& step) {
  const bool goes_left = step.take_one({Modifier::L, Modifier::R}) == 0;
  const bool clamps = step.take_one({Modifier::Clamp, Modifier::Wrap}) == 0;
  const Value low = step.source(0);
  const Value high = step.source(1);
  const Value count = step.source(2);
  const Value wrapped = call(goes_left ? "fshl" : "fshr", {high, low, count});
  if (!clamps) return wrapped;
  return select(compare("ult", count, count.integer(32)), wrapped, goes_left ? low : high);
}

Value make_mask(Step& step) {
  const bool clamps = step.take_one({Modifier::Clamp, Modifier::Wrap}) == 0;
  const Value position = step.source(0);
  const Value length = step.source(1);
  if (clamps) return shift("shl", mask_of_length(position, length), position);
  return shift("shl", mask_of_length(position, length & 31), position & 31);
}

Value leading_zeros(const Value& a) {
  Code& code = *a.code;
  return {&code, a.type,
          code.value("call {} @llvm.ctlz.v{}i{}({}, i1 false)", code.vector_of(a.type), code.width,
                     a.type.bits, a.typed())};
}

Value compute(Step& step) {
  const bool is_signed = ptx::is_signed(step.instruction.type());
  const Value a = step.source(0);
  switch (step.instruction.opcode) {
    case Opcode::And: return a & step.source(1);
    case Opcode::Or: return a | step.source(1);
    case Opcode::Xor: return a ^ step.source(1);
    case Opcode::Not: return ~a;
    case Opcode::Shl: return shift("shl", a, step.source(1, 32));
    case Opcode::Shr: return shift(is_signed ? "ashr" : "lshr", a, step.source(1, 32));
    case Opcode::Popc: return call("ctpop", {a});
    case Opcode::Clz: return leading_zeros(a);
    case Opcode::Brev: return call("bitreverse", {a});
    case Opcode::Bfe: return extract_field(step, is_signed);
    case Opcode::Bfi: return insert_field(step);
    default: break;
  }
  if (a.type.bits != 32) throw Unsupported{};
  if (step.instruction.opcode == Opcode::Bmsk) return make_mask(step);
  if (step.instruction.opcode == Opcode::Lop3) return look_up(step);
  return step.instruction.opcode == Opcode::Prmt ? permute(step) : funnel_shift(step);
}

}  // namespace

void lower_bits(Step& step) {
  if (step.op.out.size() != 1) throw Unsupported{};
  step.result(compute(step));
}

}  // namespace kernspect::jit
