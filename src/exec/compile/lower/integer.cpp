// Integer arithmetic.
#include "exec/compile/lower/lower.hpp"

namespace kernspect::jit {
namespace {

Value magnitude(const Value& a) {
  return select(compare("slt", a, a.integer(0)), -a, a);
}

Value multiply(Step& step, bool is_signed) {
  const Value a = step.source(0);
  const Value b = step.source(1);
  const uint32_t bits = a.type.bits;
  if (step.take(Modifier::Lo)) return a * b;
  if (bits == 64) throw Unsupported{};
  const Value whole = resize(a, 2 * bits, is_signed) * resize(b, 2 * bits, is_signed);
  return step.take(Modifier::Hi) ? resize(whole >> bits, bits) : whole;
}

// No CPU divides vectors of integers, but for 32 bits a quotient of doubles has the right whole part.
// Requires: no divisor is zero.
Value unsigned_quotient(const Value& a, const Value& b) {
  constexpr Element kDouble{64, true};
  return convert("fptoui", convert("uitofp", a, kDouble) / convert("uitofp", b, kDouble), a.type);
}

Value signed_quotient(const Value& a, const Value& b) {
  const Value size = unsigned_quotient(magnitude(a), magnitude(b));
  return select(compare("slt", a ^ b, a.integer(0)), -size, size);
}

Value divide(Step& step, bool is_signed) {
  const Value a = step.source(0);
  const Value b = step.source(1);
  const bool wants_remainder = step.instruction.opcode == Opcode::Rem;
  if (a.type.bits == 64) throw Unsupported{};
  const bool is_positive_constant = b.constant.value_or(0) != 0 && *b.constant >> (a.type.bits - 1) == 0;
  if (is_positive_constant)
    return binary(fmt::format("{}{}", is_signed ? 's' : 'u', wants_remainder ? "rem" : "div"), a, b);
  const Value is_zero = compare("eq", b, b.integer(0));
  const Value divisor = select(is_zero, b.integer(1), b);
  const Value quotient = is_signed ? signed_quotient(a, divisor) : unsigned_quotient(a, divisor);
  return select(is_zero, a.integer(UINT64_MAX), wants_remainder ? a - quotient * b : quotient);
}

Value extreme(Step& step, bool is_signed) {
  const Value a = step.source(0);
  const Value b = step.source(1);
  const Value is_less = compare(is_signed ? "slt" : "ult", a, b);
  return step.instruction.opcode == Opcode::Min ? select(is_less, a, b) : select(is_less, b, a);
}

Value compute(Step& step, bool is_signed) {
  switch (step.instruction.opcode) {
    case Opcode::Add: {
      const Value a = step.source(0);
      return a + step.source(1);
    }
    case Opcode::Sub: {
      const Value a = step.source(0);
      return a - step.source(1);
    }
    case Opcode::Neg: return -step.source(0);
    case Opcode::Abs: return is_signed ? magnitude(step.source(0)) : step.source(0);
    case Opcode::Mul: return multiply(step, is_signed);
    case Opcode::Mad: {
      const Value product = multiply(step, is_signed);
      return product + step.source(2, product.type.bits);
    }
    case Opcode::Div:
    case Opcode::Rem: return divide(step, is_signed);
    default: return extreme(step, is_signed);
  }
}

}  // namespace

void lower_integer(Step& step) {
  const Type type = step.instruction.type();
  if (!is_integer(type) || !scalar_type_of(type) || step.instruction.has(Modifier::Cc)) throw Unsupported{};
  step.take(Modifier::Wide);
  step.result(compute(step, is_signed(type)));
}

}  // namespace kernspect::jit
