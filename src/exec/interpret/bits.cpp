// Logic, shifts and bit fields.
#include "exec/interpret/instructions.hpp"

namespace kernspect::exec {
namespace {

uint32_t word(uint64_t value) {
  return static_cast<uint32_t>(value);
}

// The ISA says that only the low 8 bits of a field's position and length count. That holds for the 32-bit
// forms, but the code that ptxas makes of the 64-bit forms uses all 32.
uint32_t field_operand(IntegerType type, uint64_t value) {
  return type.bits == 64 ? word(value) : value & 0xff;
}

// Bits beyond the top of the source repeat its sign, or are zero.
uint64_t extract_field(IntegerType type, const Lane& x) {
  const uint32_t position = field_operand(type, x.b);
  const uint32_t length = std::min(field_operand(type, x.c), type.bits);
  if (length == 0) return 0;
  const auto shifted = static_cast<uint64_t>(type.value(x.a) >> std::min(position, type.bits));
  return static_cast<uint64_t>(IntegerType{length, type.is_signed}.value(shifted));
}

uint64_t insert_field(IntegerType type, const Lane& x) {
  const uint32_t position = field_operand(type, x.c);
  if (position >= 64) return x.b;
  const uint64_t mask = low_bits(field_operand(type, x.d)) << position;
  return (x.b & ~mask) | (x.a << position & mask);
}

uint64_t reverse(uint64_t value, uint32_t bits) {
  uint64_t result = 0;
  for (uint32_t i = 0; i < bits; ++i) result = result << 1 | (value >> i & 1);
  return result;
}

uint64_t find_nth_set(const Lane& x) {
  const auto offset = static_cast<int32_t>(x.c);
  if (offset == 0) return word(x.b) < 32 && (x.a >> word(x.b) & 1) != 0 ? x.b : UINT32_MAX;
  int64_t left = std::abs(int64_t{offset});
  for (uint32_t position = word(x.b); position < 32; position += offset > 0 ? 1 : UINT32_MAX) {
    if ((x.a >> position & 1) != 0 && --left == 0) return position;
  }
  return UINT32_MAX;
}

uint64_t look_up(uint64_t table, const Lane& x) {
  uint64_t result = 0;
  for (uint32_t row = 0; row < 8; ++row) {
    if ((table >> row & 1) != 0)
      result |= ((row & 4) != 0 ? x.a : ~x.a) & ((row & 2) != 0 ? x.b : ~x.b) & ((row & 1) != 0 ? x.c : ~x.c);
  }
  return result;
}

Op& decode_lop3(Decoder& in) {
  if (!in.operand(4).is_integer()) throw Unsupported{"its table must be a constant"};
  const uint64_t table = in.operand(4).constant().bits;
  const std::optional<size_t> combination = in.take_one({Modifier::And, Modifier::Or});
  std::vector<Slot> sources = {in.source(1), in.source(2), in.source(3)};
  if (combination) sources.push_back(in.source(5));
  return in.emit_lanes(in.destinations(in.operand(0)), sources, [=](Lane& x) {
    const uint32_t result = word(look_up(table, x));
    x.second = static_cast<uint64_t>(combination == 0 ? result != 0 && x.d != 0 : result != 0 || x.d != 0);
    return result;
  });
}

Op& decode_permute(Decoder& in) {
  // Each mode is four fixed selectors, chosen by the two low bits of the third source.
  static constexpr std::array<std::array<uint16_t, 4>, 6> kModes = {{{0x3210, 0x4321, 0x5432, 0x6543},
                                                                     {0x5670, 0x6701, 0x7012, 0x0123},
                                                                     {0x0000, 0x1111, 0x2222, 0x3333},
                                                                     {0x3210, 0x3211, 0x3222, 0x3333},
                                                                     {0x0000, 0x1110, 0x2210, 0x3210},
                                                                     {0x1010, 0x3232, 0x1010, 0x3232}}};
  const std::optional<size_t> mode = in.take_one(
      {Modifier::F4e, Modifier::B4e, Modifier::Rc8, Modifier::Ecl, Modifier::Ecr, Modifier::Rc16});
  return in.emit_lanes([mode](Lane& x) {
    const uint64_t bytes = x.b << 32 | word(x.a);
    const uint64_t selectors = mode ? kModes[*mode][x.c & 3] : x.c;
    uint64_t result = 0;
    for (uint32_t i = 0; i < 4; ++i) {
      const uint64_t selector = selectors >> (4 * i);
      const uint64_t byte = bytes >> (8 * (selector & 7)) & 0xff;
      result |= ((selector & 8) != 0 ? (byte >> 7) * 0xff : byte) << (8 * i);
    }
    return result;
  });
}

// .clamp stops a count at 32, and .wrap takes its low five bits.
auto take_count_mode(Decoder& in) {
  const bool clamps = in.require_one({Modifier::Clamp, Modifier::Wrap}) == 0;
  return [clamps](uint64_t count) { return clamps ? std::min(word(count), 32U) : word(count) & 31; };
}

Op& decode_funnel_shift(Decoder& in) {
  const bool goes_left = in.require_one({Modifier::L, Modifier::R}) == 0;
  return in.emit_lanes([goes_left, count = take_count_mode(in)](Lane& x) {
    const uint64_t both = x.b << 32 | word(x.a);
    return goes_left ? both << count(x.c) >> 32 : both >> count(x.c);
  });
}

Op& decode_find(Decoder& in, IntegerType type) {
  return in.emit_lanes([type, wants_shift = in.take(Modifier::Shiftamt)](Lane& x) -> uint64_t {
    const __int128 value = type.value(x.a);
    const auto width =
        static_cast<uint32_t>(std::bit_width(static_cast<uint64_t>(value < 0 ? ~value : value)));
    if (width == 0) return UINT32_MAX;
    return wants_shift ? type.bits - width : width - 1;
  });
}

Op& choose_bit_op(Decoder& in) {
  const IntegerType type = IntegerType::of(in.instruction.type());
  const uint64_t mask = low_bits(type.bits);
  switch (in.instruction.opcode) {
    case Opcode::And: return in.emit_lanes([](Lane& x) { return x.a & x.b; });
    case Opcode::Or: return in.emit_lanes([](Lane& x) { return x.a | x.b; });
    case Opcode::Xor: return in.emit_lanes([](Lane& x) { return x.a ^ x.b; });
    case Opcode::Not: return in.emit_lanes([](Lane& x) { return ~x.a; });
    case Opcode::Cnot: return in.emit_lanes([mask](Lane& x) { return (x.a & mask) == 0 ? 1U : 0U; });
    case Opcode::Shl: return in.emit_lanes([](Lane& x) { return word(x.b) < 64 ? x.a << word(x.b) : 0; });
    case Opcode::Shr:
      return in.emit_lanes(
          [type](Lane& x) { return static_cast<uint64_t>(type.value(x.a) >> std::min(word(x.b), 64U)); });
    case Opcode::Popc: return in.emit_lanes([mask](Lane& x) { return std::popcount(x.a & mask); });
    case Opcode::Clz: return in.emit_lanes([=](Lane& x) { return type.bits - std::bit_width(x.a & mask); });
    case Opcode::Brev: return in.emit_lanes([type](Lane& x) { return reverse(x.a, type.bits); });
    case Opcode::Bfe: return in.emit_lanes([type](Lane& x) { return extract_field(type, x); });
    case Opcode::Bfi: return in.emit_lanes([type](Lane& x) { return insert_field(type, x); });
    case Opcode::Fns: return in.emit_lanes(find_nth_set);
    case Opcode::Bfind: return decode_find(in, type);
    case Opcode::Lop3: return decode_lop3(in);
    case Opcode::Prmt: return decode_permute(in);
    case Opcode::Shf: return decode_funnel_shift(in);
    case Opcode::Bmsk:
      return in.emit_lanes(
          [count = take_count_mode(in)](Lane& x) { return low_bits(count(x.b)) << count(x.a); });
    default:
      return in.emit_lanes([type, count = take_count_mode(in)](Lane& x) {
        return count(x.b) == 0 ? 0
                               : static_cast<uint64_t>(IntegerType{count(x.b), type.is_signed}.value(x.a));
      });
  }
}

}  // namespace

void decode_bits(Decoder& in) {
  vectorize_arithmetic(choose_bit_op(in));
}

}  // namespace kernspect::exec
