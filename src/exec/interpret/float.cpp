// Floating-point arithmetic. f32 and f64 use the host's own, in the instruction's rounding mode.
// The approximate instructions are computed exactly, which is within every error that the ISA allows.
#include "exec/interpret/float_type.hpp"

namespace kernspect::exec {
namespace {

// Rounds a*b + c to odd, so that rounding it again to 16 bits gives what one rounding would.
// Requires: a*b is exact in a double.
double fma_to_odd(double a, double b, double c) {
  const double product = a * b;
  const double sum = product + c;
  if (!std::isfinite(sum)) return sum;
  const double moved = sum - product;
  const double error = (product - (sum - moved)) + (c - moved);
  const bool is_even = (std::bit_cast<uint64_t>(sum) & 1) == 0;
  return error != 0 && is_even ? std::nextafter(sum, error * HUGE_VAL) : sum;
}

// `compute` takes and gives one value of each register.
template <class Compute>
void use_each_value(Binder& in, Compute compute, Rounding rounding = Rounding::NearestEven) {
  const Instruction& instruction = in.instruction;
  const FloatType type = FloatType::of(instruction.type(), in.take(Modifier::Ftz));
  std::array<FloatType, 3> sources = {type, type, type};
  for (size_t i = 1; i < std::min<size_t>(in.operand_count(), 4); ++i)
    sources[i - 1] = FloatType::of(instruction.operand_type(i), type.flushes);
  const bool saturates = in.take(Modifier::Sat);
  const bool rectifies = in.take(Modifier::Relu);
  const auto run = [=](Lane& x) {
    uint64_t result = 0;
    for (uint32_t i = 0; i < type.count; ++i) {
      double value = compute(sources[0].decode(x.a, i), sources[1].decode(x.b, i), sources[2].decode(x.c, i));
      if (saturates) value = saturate(value);
      if (rectifies) value = rectify(value);
      result |= type.encode(value) << (i * type.bits);
    }
    return result;
  };
  return in.use_lanes(run, rounding);
}

// `compute` is generic, and runs in the precision of the instruction. A double has over twice the
// digits of a 16-bit type, so for those a second rounding changes nothing.
// `compute` also takes a factor for its result, which it applies before it rounds. With a factor of 2, a
// result just below the smallest normal number keeps its full precision, and that tells whether .ftz flushes
// it.
template <class Compute>
void use_rounded(Binder& in, Compute compute) {
  const Rounding rounding = in.take_rounding().value_or(Rounding::NearestEven);
  const uint32_t bits = FloatType::of(in.instruction.type()).bits;
  if (bits < 32 && rounding != Rounding::NearestEven)
    throw Unsupported{"16-bit arithmetic rounds only to nearest"};
  if (bits != 32)
    return use_each_value(
        in,
        [compute](double a, double b, double c) { return with_first_nan(compute(a, b, c, 1.0), a, b, c); },
        rounding);
  const auto in_single = [compute, flushes = in.instruction.has(Modifier::Ftz)](double a, double b,
                                                                                double c) -> double {
    constexpr float kSmallest = std::numeric_limits<float>::min();
    const auto times = [&](float factor) {
      return compute(static_cast<float>(a), static_cast<float>(b), static_cast<float>(c), factor);
    };
    const float result = times(1);
    const bool underflows = flushes && std::abs(result) == kSmallest && std::abs(times(2)) < 2 * kSmallest;
    return underflows ? std::copysign(0.0F, result) : result;
  };
  return use_each_value(in, in_single, rounding);
}

template <class Compute>
void use_approximate(Binder& in, Compute compute) {
  in.require_one({Modifier::Approx});
  return use_each_value(in, [compute](double a, double, double) { return compute(a); });
}

void bind_fma(Binder& in) {
  if (FloatType::of(in.instruction.type()).bits >= 32)
    return use_rounded(in, [](auto a, auto b, auto c, auto k) { return std::fma(k * a, b, k * c); });
  in.take(Modifier::Rn);
  return use_each_value(in, fma_to_odd);
}

void bind_divide(Binder& in) {
  if (in.take(Modifier::Approx)) {
    // The ISA defines this as a * (1/b), where 1/b is flushed to zero.
    return use_each_value(in, [](double a, double b, double) {
      return std::abs(b) > 0x1p126 ? a * std::copysign(0.0, b) : a / b;
    });
  }
  in.take(Modifier::Full);
  return use_rounded(in, [](auto a, auto b, auto, auto k) { return k * a / b; });
}

void bind_extreme(Binder& in) {
  const bool is_max = in.instruction.opcode == Opcode::Max;
  const bool has_three = in.operand_count() == 4;
  const bool keeps_nan = in.take(Modifier::NaN);
  const bool takes_magnitudes = in.take(Modifier::Abs);
  const bool xors_signs = in.take(Modifier::Xorsign);
  return use_each_value(in, [=](double a, double b, double c) {
    if (!has_three) c = b;
    if (keeps_nan && (std::isnan(a) || std::isnan(b) || std::isnan(c))) return std::nan("");
    const auto seen = [takes_magnitudes](double value) { return takes_magnitudes ? std::abs(value) : value; };
    const double result = extreme(extreme(seen(a), seen(b), is_max), seen(c), is_max);
    return xors_signs ? std::copysign(result, std::signbit(a) != std::signbit(b) ? -1.0 : 1.0) : result;
  });
}

// Binds abs, neg and copysign. They keep a NaN's payload, which the ISA allows.
void bind_sign_change(Binder& in) {
  const FloatType type = FloatType::of(in.instruction.type(), in.take(Modifier::Ftz));
  return in.use_lanes([type, opcode = in.instruction.opcode](Lane& x) {
    const uint64_t sign = type.format.sign_bit();
    if (opcode == Opcode::Copysign) return (x.a & sign) | (x.b & ~sign);
    uint64_t result = 0;
    for (uint32_t i = 0; i < type.count; ++i) {
      const uint64_t value = type.flush(x.a >> (i * type.bits));
      result |= (opcode == Opcode::Neg ? value ^ sign : value & ~sign) << (i * type.bits);
    }
    return result;
  });
}

void bind_test(Binder& in) {
  const FloatType type = FloatType::of(in.instruction.type());
  const size_t test = in.require_one({Modifier::Finite, Modifier::Infinite, Modifier::Number,
                                      Modifier::Notanumber, Modifier::Normal, Modifier::Subnormal});
  return in.use_lanes([=](Lane& x) {
    const double value = type.decode(x.a);
    const bool is_subnormal =
        value != 0 && std::abs(value) < type.format.decode(uint64_t{1} << type.format.fraction_bits);
    // For testp, zero is a normal number.
    const std::array answers = {std::isfinite(value),
                                std::isinf(value),
                                !std::isnan(value),
                                std::isnan(value),
                                std::isfinite(value) && !is_subnormal,
                                is_subnormal};
    return static_cast<uint64_t>(answers[test]);
  });
}

// Binds the approximate rcp and rsqrt of a double with .ftz, which see and give only its upper half.
void bind_coarse_double(Binder& in) {
  in.take(Modifier::Approx);
  const FloatType type = FloatType::of(Type::F64, in.take(Modifier::Ftz));
  return in.use_lanes([type, takes_root = in.instruction.opcode == Opcode::Rsqrt](Lane& x) {
    constexpr uint64_t kUpperHalf = ~low_bits(32);
    const double value = type.decode(x.a & kUpperHalf);
    const double result = 1 / (takes_root ? std::sqrt(value) : value);
    return (std::isnan(result) ? kF64.nan() : type.encode(result)) & kUpperHalf;
  });
}

void choose_float_op(Binder& in) {
  const Instruction& instruction = in.instruction;
  const bool is_coarse =
      instruction.type() == Type::F64 && instruction.has(Modifier::Approx) && instruction.has(Modifier::Ftz);
  switch (instruction.opcode) {
    case Opcode::Add: return use_rounded(in, [](auto a, auto b, auto, auto k) { return k * a + k * b; });
    case Opcode::Sub: return use_rounded(in, [](auto a, auto b, auto, auto k) { return k * a - k * b; });
    case Opcode::Mul: return use_rounded(in, [](auto a, auto b, auto, auto k) { return k * a * b; });
    case Opcode::Fma:
    case Opcode::Mad: return bind_fma(in);
    case Opcode::Div: return bind_divide(in);
    case Opcode::Min:
    case Opcode::Max: return bind_extreme(in);
    case Opcode::Testp: return bind_test(in);
    case Opcode::Sqrt:
      in.take(Modifier::Approx);
      return use_rounded(in, [](auto a, auto, auto, auto k) { return k * std::sqrt(a); });
    case Opcode::Rcp:
      if (is_coarse) return bind_coarse_double(in);
      in.take(Modifier::Approx);
      return use_rounded(in, [](auto a, auto, auto, auto k) { return k / a; });
    case Opcode::Rsqrt:
      if (is_coarse) return bind_coarse_double(in);
      return use_approximate(in, [](double a) { return 1 / std::sqrt(a); });
    case Opcode::Sin: return use_approximate(in, [](double a) { return std::sin(a); });
    case Opcode::Cos: return use_approximate(in, [](double a) { return std::cos(a); });
    case Opcode::Lg2: return use_approximate(in, [](double a) { return std::log2(a); });
    case Opcode::Ex2: return use_approximate(in, [](double a) { return std::exp2(a); });
    case Opcode::Tanh: return use_approximate(in, [](double a) { return std::tanh(a); });
    default: return bind_sign_change(in);
  }
}

}  // namespace

void bind_float(Binder& in) {
  choose_float_op(in);
  vectorize_arithmetic(in);
}

}  // namespace kernspect::exec
