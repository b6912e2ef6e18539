// Floating-point arithmetic.
#include <cmath>

#include "base/text.hpp"
#include "exec/compile/lower/approximate.hpp"
#include "exec/compile/lower/real.hpp"

namespace kernspect::jit {
namespace {

using Numbers = std::vector<Value>;

// Rounds the exact `sum + error` to f32, by rounding to nearest and then taking one step back if that went
// the wrong way. Changing the host's rounding mode instead would cost far more.
Value round_directed(const Value& sum, const Value& error, Rounding rounding) {
  const Value nearest = convert("fptrunc", sum, kSingle);
  const Value rest = (sum - to_double(nearest)) + error;
  const Value zero = rest.real(0);
  const Value is_too_high = compare("olt", rest, zero);
  const Value is_too_low = compare("ogt", rest, zero);
  const Value bits = as_bits(nearest);
  const Value is_negative = compare("slt", bits, bits.integer(0));
  const Value upwards = select(is_negative, bits.integer(UINT64_MAX), bits.integer(1));
  if (rounding == Rounding::Down) return as_float(select(is_too_high, bits - upwards, bits));
  if (rounding == Rounding::Up) return as_float(select(is_too_low, bits + upwards, bits));
  const Value is_too_far = select(is_negative, is_too_low, is_too_high);
  return as_float(select(is_too_far, bits - bits.integer(1), bits));
}

// Adds two doubles, and rounds the sum in one direction. Knuth's TwoSum gives what the addition loses.
Value add_directed(const Value& a, const Value& b, Rounding rounding) {
  // When rounding down, opposites cancel to -0.
  const Value negated_a = -a;
  const Value sum = rounding == Rounding::Down ? -(negated_a - b) : a + b;
  const Value moved = sum - a;
  const Value lost_of_a = a - (sum - moved);
  return round_directed(sum, lost_of_a + (b - moved), rounding);
}

// Each instruction of AVX-512 can have a rounding mode of its own.
Value compute_with_own_rounding(Opcode opcode, const Numbers& x, Rounding rounding) {
  constexpr std::array kModes = {8, 11, 9, 10};  // in the order of Rounding
  const std::string_view name = x.size() == 3 ? "vfmadd" : ptx::info_of(opcode).name;
  return by_sixteen(x, [&](const Names& parts) {
    return x[0].code->value("call <16 x float> @llvm.x86.avx512.{}.ps.512({}, i32 {})", name,
                            join(parts, ", "), kModes[static_cast<size_t>(rounding)]);
  });
}

// A double holds the product of two f32 values exactly.
Value compute_directed(Step& step, const Numbers& x, Rounding rounding) {
  const Opcode opcode = step.instruction.opcode;
  if (opcode == Opcode::Div) throw Unsupported{};
  if (step.layout.vectors == Vectors::Avx512 && step.code.width % 16 == 0)
    return compute_with_own_rounding(opcode, x, rounding);
  const Value a = to_double(x[0]);
  const Value b = to_double(x[1]);
  if (opcode == Opcode::Add) return add_directed(a, b, rounding);
  if (opcode == Opcode::Sub) return add_directed(a, -b, rounding);
  const Value product = a * b;
  if (opcode == Opcode::Mul) return round_directed(product, a.real(0), rounding);
  return add_directed(product, to_double(x[2]), rounding);
}

// Of the two f32 values around the exact result, this takes the odd one. Rounding that again to 16 bits gives
// what one rounding would.
Value fuse_to_odd(Step& step, const Numbers& x) {
  const Value below = compute_directed(step, x, Rounding::Down);
  const Value above = compute_directed(step, x, Rounding::Up);
  return select(compare("ne", as_bits(below) & 1, as_bits(below).integer(0)), below, above);
}

// With .ftz, the approximations on doubles see and give only their upper half.
void lower_coarse_double(Step& step, const RealType& type) {
  constexpr uint64_t kUpperHalf = ~exec::low_bits(32);
  const Value whole = step.source(0);
  const Value value = as_float(type.flush(whole & kUpperHalf));
  const Value result =
      value.real(1) / (step.instruction.opcode == Opcode::Rsqrt ? call("sqrt", {value}) : value);
  step.result(select(is_nan(result), whole.integer(kF64.nan()), type.flush(as_bits(result))) & kUpperHalf);
}

// The ISA defines this as a * (1/b), where 1/b is flushed to zero.
Value divide_roughly(const Value& a, const Value& b) {
  const Value size = call("fabs", {b});
  const Value is_huge = compare("ogt", size, b.real(0x1p126));
  const Value vanished = a * call("copysign", {b.real(0), b});
  return select(is_huge, vanished, a / b);
}

// A NaN loses to a number, and -0 is below +0.
Value extreme(const Value& a, const Value& b, bool is_max) {
  const Value bits = as_bits(a);
  const Value is_negative = compare("slt", bits, bits.integer(0));
  const Value is_equal = compare("oeq", a, b);
  const Value is_less = select(is_equal, is_negative, compare("olt", a, b));
  const Value chosen = is_max ? select(is_less, b, a) : select(is_less, a, b);
  const Value unless_b_is_nan = select(is_nan(b), a, chosen);
  return select(is_nan(a), b, unless_b_is_nan);
}

size_t source_count(Opcode opcode) {
  using enum ptx::Opcode;
  if (opcode == Fma || opcode == Mad) return 3;
  return opcode == Add || opcode == Sub || opcode == Mul || opcode == Div || opcode == Min || opcode == Max
             ? 2
             : 1;
}

Value compute(Step& step, const RealType& own, const Numbers& x) {
  switch (step.instruction.opcode) {
    case Opcode::Add: return x[0] + x[1];
    case Opcode::Sub: return x[0] - x[1];
    case Opcode::Mul: return x[0] * x[1];
    case Opcode::Min:
    case Opcode::Max: {
      const Value chosen = extreme(x[0], x[1], step.instruction.opcode == Opcode::Max);
      return step.instruction.has(Modifier::NaN)
                 ? select(compare("uno", x[0], x[1]), chosen.real(NAN), chosen)
                 : chosen;
    }
    default: break;
  }
  if (x.size() == 3 && own.bits() == 16) return fuse_to_odd(step, x);
  // For the rest, rounding to f32 and again to 16 bits may differ from rounding once.
  const Type type = step.instruction.type();
  const bool is_approximate = step.take(Modifier::Approx);
  if (type != Type::F32 && (type != Type::F64 || is_approximate)) throw Unsupported{};
  step.take(Modifier::Full);
  switch (step.instruction.opcode) {
    case Opcode::Div: return is_approximate ? divide_roughly(x[0], x[1]) : x[0] / x[1];
    case Opcode::Rcp: return x[0].real(1) / x[0];
    case Opcode::Sqrt: return call("sqrt", x);
    case Opcode::Fma:
    case Opcode::Mad: return call("fma", x);
    default: return type == Type::F32 ? approximate(step, x[0]) : throw Unsupported{};
  }
}

// Lowers abs, neg and copysign, which keep a NaN's payload.
void change_sign(Step& step, const RealType& type) {
  const Opcode opcode = step.instruction.opcode;
  const Value a = step.source(0);
  const uint64_t sign = uint64_t{1} << (type.bits() - 1);
  if (opcode == Opcode::Copysign) {
    const Value size = step.source(1) & ~sign;
    return step.result(size | (a & sign));
  }
  const auto change = [&](const Value& bits) {
    return opcode == Opcode::Neg ? type.flush(bits) ^ bits.integer(sign) : type.flush(bits) & ~sign;
  };
  if (type.count() == 2) return step.result(pack({change(resize(a, 16)), change(resize(a >> 16, 16))}));
  Value changed = change(a);
  if (!a.any_nan.empty()) changed.any_nan = change(a.with_any_nan()).name();
  step.result(changed);
}

}  // namespace

void lower_float(Step& step) {
  const Opcode opcode = step.instruction.opcode;
  const RealType type(step, step.instruction.type(), step.take(Modifier::Ftz));
  if (step.instruction.type_count != 1) throw Unsupported{};
  if (opcode == Opcode::Neg || opcode == Opcode::Abs || opcode == Opcode::Copysign)
    return change_sign(step, type);

  if (type.bits() == 64 && step.instruction.has(Modifier::Ftz) && step.take(Modifier::Approx))
    return lower_coarse_double(step, type);
  if (opcode == Opcode::Min || opcode == Opcode::Max) step.take(Modifier::NaN);

  const auto rounding = step.take_rounding().value_or(Rounding::NearestEven);
  const bool is_directed = rounding != Rounding::NearestEven;
  if (step.op.in.size() != source_count(opcode)) throw Unsupported{};
  if (is_directed && (type.bits() != 32 || source_count(opcode) == 1)) throw Unsupported{};
  std::vector<Value> parts;
  for (uint32_t part = 0; part < type.count(); ++part) {
    Numbers sources;
    for (size_t i = 0; i < step.op.in.size(); ++i) sources.push_back(type.read(i, part));
    const Value number =
        is_directed ? compute_directed(step, sources, rounding) : compute(step, type, sources);
    parts.push_back(type.encode(limit(step, number)));
  }
  step.result(pack(parts));
}

}  // namespace kernspect::jit
