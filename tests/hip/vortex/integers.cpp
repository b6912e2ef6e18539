#include <algorithm>
#include <limits>
#include <type_traits>

#include "arithmetic.hpp"

namespace vortex_model {
namespace {

// The M extension. Division never traps, and has a stated result for 0 and for overflow.
template <class Unsigned>
Unsigned multiply_or_divide(uint32_t funct3, Unsigned a, Unsigned b) {
  using Signed = std::make_signed_t<Unsigned>;
  constexpr int kBits = std::numeric_limits<Unsigned>::digits;
  const auto signed_a = Signed(a), signed_b = Signed(b);
  switch (funct3) {
    case 0: return a * b;
    case 1: return Unsigned(__int128_t{signed_a} * signed_b >> kBits);
    case 2: return Unsigned(__int128_t{signed_a} * __int128_t{b} >> kBits);
    case 3: return Unsigned(__uint128_t{a} * b >> kBits);
    case 4: return b == 0 ? ~Unsigned{0} : signed_b == -1 ? 0 - a : Unsigned(signed_a / signed_b);
    case 5: return b == 0 ? ~Unsigned{0} : a / b;
    case 6: return b == 0 ? a : signed_b == -1 ? 0 : Unsigned(signed_a % signed_b);
    default: return b == 0 ? a : a % b;
  }
}

// `is_alternate` turns an addition into a subtraction, and a logical shift into an arithmetic one.
template <class Unsigned>
Unsigned base_operation(uint32_t funct3, bool is_alternate, Unsigned a, Unsigned b) {
  using Signed = std::make_signed_t<Unsigned>;
  const Unsigned distance = b % std::numeric_limits<Unsigned>::digits;
  switch (funct3) {
    case 0: return is_alternate ? a - b : a + b;
    case 1: return a << distance;
    case 2: return Signed(a) < Signed(b);
    case 3: return a < b;
    case 4: return a ^ b;
    case 5: return is_alternate ? Unsigned(Signed(a) >> distance) : a >> distance;
    case 6: return a | b;
    default: return a & b;
  }
}

template <class Unsigned>
Unsigned operate(const Machine& machine, Instruction instruction, const Lane& lane) {
  constexpr uint32_t kAlternate = 0x20, kMultiply = 1, kZicond = 7;
  const uint32_t funct3 = instruction.funct3();
  const auto a = Unsigned(lane.x[instruction.rs1()]);
  if ((instruction.opcode() & 0x20) == 0) {
    // A shift's immediate has a funct7, whose lowest bit is part of a 64-bit distance.
    const bool is_shift = funct3 == 1 || funct3 == 5;
    const uint32_t funct7 = is_shift ? instruction.funct7() & (sizeof a == 8 ? ~1U : ~0U) : 0;
    if (funct7 != 0 && (funct7 != kAlternate || funct3 != 5)) instruction.refuse();
    const bool is_misread = machine.bad_shifts != 0 && instruction.funct7() != funct7;
    return base_operation(funct3, funct7 != 0 && !is_misread, a, Unsigned(instruction.i_immediate()));
  }
  const auto b = Unsigned(lane.x[instruction.rs2()]);
  const uint32_t funct7 = instruction.funct7();
  if (funct7 == 0 || (funct7 == kAlternate && (funct3 == 0 || funct3 == 5)))
    return base_operation(funct3, funct7 != 0, a, b);
  if (funct7 == kMultiply) return multiply_or_divide(funct3, a, b);
  if (funct7 == kZicond && machine.zicond != 0 && funct3 == 5) return b == 0 ? 0 : a;
  if (funct7 == kZicond && machine.zicond != 0 && funct3 == 7) return b != 0 ? 0 : a;
  instruction.refuse();
}

}  // namespace

uint64_t integer_result(const Machine& machine, Instruction instruction, const Lane& lane) {
  const bool is_word_form = (instruction.opcode() & 0x08) != 0;
  if (is_word_form && machine.width == 32) instruction.refuse();
  if (is_word_form || machine.width == 32)
    return uint64_t(int32_t(operate<uint32_t>(machine, instruction, lane)));
  return operate<uint64_t>(machine, instruction, lane);
}

uint64_t atomic_result(Instruction instruction, uint64_t old, uint64_t operand) {
  switch (instruction.funct7() >> 2) {
    case 0x00: return old + operand;
    case 0x01: return operand;
    case 0x04: return old ^ operand;
    case 0x08: return old | operand;
    case 0x0c: return old & operand;
    case 0x10: return std::min(int64_t(old), int64_t(operand));
    case 0x14: return std::max(int64_t(old), int64_t(operand));
    case 0x18: return std::min(old, operand);
    case 0x1c: return std::max(old, operand);
    default: instruction.refuse();
  }
}

}  // namespace vortex_model
