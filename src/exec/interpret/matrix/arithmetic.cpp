#include "exec/interpret/matrix/arithmetic.hpp"

#include <cmath>

namespace kernspect::exec {
namespace {

int least_exponent_of(Type type) {
  switch (type) {
    case Type::F16:
    case Type::E5M2: return -14;
    case Type::E4M3: return -6;
    case Type::E3M2: return -2;
    case Type::E2M3:
    case Type::E2M1: return 0;
    default: return -126;
  }
}

Arithmetic rule_of_generation(uint32_t architecture) {
  if (architecture < 80) return {.block = 4, .kept_bits = 23, .least_exponent = -132};
  if (architecture < 90) return {.block = 8, .kept_bits = 24, .least_exponent = -132};
  return {};
}

// Changes `rule` to suit factors of 8 bits or fewer.
void adapt_to_narrow(Arithmetic& rule, uint32_t architecture, Opcode opcode) {
  const bool is_done_in_f16 = opcode == Opcode::Mma && architecture >= 90 && architecture < 120;
  if (is_done_in_f16) {
    rule.kind = Arithmetic::Kind::TwoHalves;
    rule.least_of_a = rule.least_of_b = least_exponent_of(Type::F16);
    return;
  }
  rule.block *= 2;
  if (architecture >= 100) return;
  rule.kept_bits = 13;
  rule.result_bits = 14;
}

uint32_t bits_of_single(double value) {
  return static_cast<uint32_t>(std::isnan(value) ? kF32.nan()
                                                 : std::bit_cast<uint32_t>(static_cast<float>(value)));
}

uint32_t cut_to_single(double value, int bits) {
  constexpr double kOverflow = 0x1p128;
  if (std::abs(value) >= kOverflow) return bits_of_single(std::copysign(HUGE_VAL, value));
  const uint64_t cut = std::bit_cast<uint64_t>(value) & ~low_bits(static_cast<uint32_t>(53 - bits));
  return static_cast<uint32_t>(kF32.encode(std::bit_cast<double>(cut), Rounding::TowardZero));
}

}  // namespace

Arithmetic choose_arithmetic(uint32_t architecture, const Instruction& instruction,
                             const ProductTypes& types) {
  if (types.d == Type::S32) {
    return {
        .kind = instruction.has(Modifier::Xor) ? Arithmetic::Kind::Mismatches : Arithmetic::Kind::Integers,
        .saturates = instruction.has(Modifier::Satfinite)};
  }
  if (instruction.has(Modifier::BlockScale)) return {.kind = Arithmetic::Kind::Scaled};
  Arithmetic rule = rule_of_generation(architecture);
  rule.least_of_a = least_exponent_of(types.a);
  rule.least_of_b = least_exponent_of(types.b);
  rule.least_of_c = least_exponent_of(types.c);
  rule.has_half_result = types.d == Type::F16;
  if (rule.has_half_result) rule.least_exponent = architecture < 90 ? -20 : -21;
  if (types.a == Type::TF32) rule.block /= 2;
  // wmma is made of products that are only 4 deep for this type.
  if (types.a == Type::TF32 && instruction.opcode == Opcode::WmmaMma) rule.block = std::min(rule.block, 4U);
  if (bits_of(types.a) <= 8) adapt_to_narrow(rule, architecture, instruction.opcode);
  // A block of a sparse product has as many terms that are present.
  if (instruction.has(Modifier::Sp) || instruction.has(Modifier::SpOrderedMetadata)) rule.block *= 2;
  return rule;
}

uint32_t round_to_half(double value) {
  return bits_of_single(kF16.decode(kF16.encode(value)));
}

uint32_t add_block(const Arithmetic& rule, const Product& product, uint32_t row, uint32_t column,
                   uint32_t first) {
  const auto for_each_term = [&](const auto& visit) {
    const double addend = std::bit_cast<float>(product.d[column * product.d_stride + row]);
    visit(addend, addend != 0 ? std::max(std::ilogb(addend), rule.least_of_c) : 0);
    for (size_t k = first; k < std::min(first + rule.block, product.k); ++k) {
      if (product.is_absent != nullptr && product.is_absent[k * product.m + row] != 0) continue;
      const double a = product.a[k * product.m + row];
      const double b = product.b[k * product.b_stride + column];
      const bool is_number = std::isnormal(a * b);
      visit(a * b, is_number
                       ? std::max(std::ilogb(a), rule.least_of_a) + std::max(std::ilogb(b), rule.least_of_b)
                       : 0);
    }
  };
  double plain_sum = 0;
  int largest = rule.least_exponent;
  for_each_term([&](double term, int exponent) {
    plain_sum += term;
    if (term != 0) largest = std::max(largest, exponent);
  });
  if (!std::isfinite(plain_sum)) return bits_of_single(plain_sum);

  const double unit = std::ldexp(1.0, largest - rule.kept_bits);
  double sum = 0;
  for_each_term([&](double term, int) { sum += std::trunc(term / unit) * unit; });
  const uint32_t bits = rule.has_half_result ? round_to_half(sum) : cut_to_single(sum, rule.result_bits);
  return rule.has_half_result && bits == kF32.sign_bit() ? 0 : bits;
}

}  // namespace kernspect::exec
