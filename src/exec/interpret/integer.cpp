// Integer arithmetic, done in 128 bits so that no step overflows.
#include "exec/interpret/instructions.hpp"

namespace kernspect::exec {
namespace {

using Wide = __int128;

uint64_t cut(Wide value) {
  return static_cast<uint64_t>(value);
}

// Wraps, which for two unsigned 64-bit values leaves the right bits.
Wide product(IntegerType type, const Lane& x) {
  return static_cast<Wide>(static_cast<unsigned __int128>(type.value(x.a)) *
                           static_cast<unsigned __int128>(type.value(x.b)));
}

// `compute` works on whole values. A packed type holds several, and each is computed apart.
template <class Compute>
Op& emit_each_part(Decoder& in, Compute compute) {
  const Type type = in.instruction.type();
  const bool saturates = in.take(Modifier::Sat);
  const bool clamps_to_zero = in.take(Modifier::Relu);
  IntegerType part = IntegerType::of(type);
  if (type == Type::U16x2 || type == Type::S16x2) part.bits = 16;
  if (type == Type::U8x4 || type == Type::S8x4) part.bits = 8;
  return in.emit_lanes([=, total = bits_of(type)](Lane& x) {
    uint64_t result = 0;
    for (uint32_t at = 0; at < total; at += part.bits) {
      Wide value = compute(part.value(x.a >> at), part.value(x.b >> at));
      if (saturates) value = part.saturate(value);
      if (clamps_to_zero) value = std::max<Wide>(value, 0);
      result |= (cut(value) & low_bits(part.bits)) << at;
    }
    return result;
  });
}

// A GPU subtracts by adding the complement, so after a subtraction its flag is set for *no* borrow.
// The ISA describes the flag as the borrow, which differs only in a chain that mixes addc and subc.
void decode_with_carry(Decoder& in) {
  const Opcode opcode = in.instruction.opcode;
  const IntegerType type = IntegerType::of(in.instruction.type());
  const bool multiplies = opcode == Opcode::Mad || opcode == Opcode::Madc;
  const bool subtracts = opcode == Opcode::Sub || opcode == Opcode::Subc;
  const bool carries_in = opcode == Opcode::Addc || opcode == Opcode::Subc || opcode == Opcode::Madc;
  const uint32_t shift = multiplies && in.require_one({Modifier::Lo, Modifier::Hi}) == 1 ? type.bits : 0;
  const Slot carry = in.context.program.carry;
  std::vector<Slot> out = {in.destination(in.operand(0))};
  if (in.take(Modifier::Cc)) out.push_back(carry);
  in.emit_lanes(out, {in.source(1), in.source(2), in.source(multiplies ? 3 : 2), carry}, [=](Lane& x) {
    const uint64_t mask = low_bits(type.bits);
    const uint64_t left = multiplies ? cut(product(type, x) >> shift) : x.a;
    const uint64_t right = subtracts ? ~x.c : x.c;
    const Wide sum =
        Wide{left & mask} + (right & mask) + (carries_in ? x.d : static_cast<uint64_t>(subtracts));
    x.second = cut(sum >> type.bits);
    return cut(sum);
  });
}

Op& decode_multiply(Decoder& in) {
  const Opcode opcode = in.instruction.opcode;
  const IntegerType whole = IntegerType::of(in.instruction.type());
  const bool is_24_bit = opcode == Opcode::Mul24 || opcode == Opcode::Mad24;
  const IntegerType factor{is_24_bit ? 24 : whole.bits, whole.is_signed};
  const bool is_high = in.require_one({Modifier::Hi, Modifier::Lo, Modifier::Wide}) == 0;
  const uint32_t high_shift = is_24_bit ? 16 : whole.bits;
  const uint32_t shift = is_high ? high_shift : 0;
  if (is_high && in.take(Modifier::Sat)) {
    return in.emit_lanes([=](Lane& x) {
      return cut(whole.saturate(whole.value(cut(product(factor, x) >> shift)) + whole.value(x.c)));
    });
  }
  return in.emit_lanes([=](Lane& x) { return cut(product(factor, x) >> shift) + x.c; });
}

Op& decode_dot_product(Decoder& in) {
  const bool is_four_way = in.instruction.opcode == Opcode::Dp4a;
  const IntegerType left{is_four_way ? 8U : 16U, is_signed(in.instruction.types[0])};
  const IntegerType right{8, is_signed(in.instruction.types[1])};
  const uint32_t start = !is_four_way && in.require_one({Modifier::Lo, Modifier::Hi}) == 1 ? 16 : 0;
  return in.emit_lanes([=](Lane& x) {
    Wide sum = x.c;
    for (uint32_t i = 0; i < 32 / left.bits; ++i)
      sum += left.value(x.a >> (i * left.bits)) * right.value(x.b >> (start + i * 8));
    return cut(sum);
  });
}

Op& decode_without_carry(Decoder& in) {
  const IntegerType type = IntegerType::of(in.instruction.type());
  switch (in.instruction.opcode) {
    case Opcode::Add: return emit_each_part(in, [](Wide a, Wide b) { return a + b; });
    case Opcode::Sub: return emit_each_part(in, [](Wide a, Wide b) { return a - b; });
    case Opcode::Min: return emit_each_part(in, [](Wide a, Wide b) { return std::min(a, b); });
    case Opcode::Max: return emit_each_part(in, [](Wide a, Wide b) { return std::max(a, b); });
    case Opcode::Neg: return emit_each_part(in, [](Wide a, Wide) { return -a; });
    case Opcode::Abs: return emit_each_part(in, [](Wide a, Wide) { return a < 0 ? -a : a; });
    // The ISA leaves division by zero to the machine.
    case Opcode::Div: return emit_each_part(in, [](Wide a, Wide b) { return b == 0 ? -1 : a / b; });
    case Opcode::Rem: return emit_each_part(in, [](Wide a, Wide b) { return b == 0 ? -1 : a % b; });
    case Opcode::Sad:
      return in.emit_lanes([type](Lane& x) {
        const Wide difference = type.value(x.a) - type.value(x.b);
        return cut(difference < 0 ? -difference : difference) + x.c;
      });
    case Opcode::Dp2a:
    case Opcode::Dp4a: return decode_dot_product(in);
    default: return decode_multiply(in);
  }
}

}  // namespace

void decode_integer(Decoder& in) {
  const Opcode opcode = in.instruction.opcode;
  if (opcode == Opcode::Addc || opcode == Opcode::Subc || opcode == Opcode::Madc)
    return decode_with_carry(in);
  const bool may_carry = opcode == Opcode::Add || opcode == Opcode::Sub || opcode == Opcode::Mad;
  if (may_carry && in.instruction.has(Modifier::Cc)) return decode_with_carry(in);
  vectorize_arithmetic(decode_without_carry(in));
}

}  // namespace kernspect::exec
