#include "exec/compile/lower/approximate.hpp"

#include <cmath>
#include <numbers>

#include "exec/compile/lower/real.hpp"

namespace kernspect::jit {
namespace {

// Every series below is good to 2^-45 of its result.
constexpr double kDoubt = 0x1p-43;

// Adding this to a double leaves the nearest whole number in the low bits.
constexpr double kRounder = 0x1.8p52;

Value round_unless_doubtful(Step& step, const Value& result) {
  Value low = convert("fptrunc", result * result.real(1 - kDoubt), kSingle);
  const Value high = convert("fptrunc", result * result.real(1 + kDoubt), kSingle);
  step.avoid(compare("one", low, high));
  return low;
}

Value multiply_add(const Value& a, const Value& b, const Value& c) {
  return call("fmuladd", {a, b, c});
}

// The sum of `term(i) * x^i` for `i` below `count`. Even and odd terms are summed apart, which halves the
// wait.
Value polynomial(const Value& x, int count, const std::function<double(int)>& term) {
  const Value square = x * x;
  const auto every_other = [&](int last) {
    Value sum = x.real(term(last));
    for (int i = last - 2; i >= 0; i -= 2) sum = multiply_add(sum, square, x.real(term(i)));
    return sum;
  };
  const Value even = every_other((count - 1) / 2 * 2);
  return multiply_add(every_other(count / 2 * 2 - 1), x, even);
}

double factorial(int n) {
  return n <= 1 ? 1 : n * factorial(n - 1);
}

// Clamps `x` between -bound and bound. A NaN stays a NaN.
Value clamp(const Value& x, double bound) {
  const Value capped = select(compare("ogt", x, x.real(bound)), x.real(bound), x);
  return select(compare("olt", capped, x.real(-bound)), x.real(-bound), capped);
}

// 2^x as `scale * (1 + rest)`, where `scale` is a power of two.
struct Power {
  Value scale;
  Value rest;
};

Power split_power(const Value& x) {
  const Value rounded = x + x.real(kRounder);
  const Value fraction = x - (rounded - x.real(kRounder));
  const auto term = [](int i) { return std::pow(std::numbers::ln2, i + 1) / factorial(i + 1); };
  const Value whole = as_bits(rounded);
  return {as_float((whole + whole.integer(1023)) << 52), fraction * polynomial(fraction, 11, term)};
}

Value power_of_two(Step& step, const Value& x) {
  constexpr double kLargest = 200;  // beyond which an f32 is zero or infinite anyway
  const Power power = split_power(to_double(clamp(x, kLargest)));
  return round_unless_doubtful(step, multiply_add(power.scale, power.rest, power.scale));
}

// With e = exp(2|x|) - 1, tanh |x| is e / (e + 2).
Value hyperbolic_tangent(Step& step, const Value& x) {
  constexpr double kLargest = 20;  // beyond which an f32 is 1 anyway
  const Value size = to_double(call("fabs", {clamp(x, kLargest)}));
  const Power power = split_power(size * size.real(2 / std::numbers::ln2));
  const Value grown = multiply_add(power.scale, power.rest, power.scale - size.real(1));
  return call("copysign", {round_unless_doubtful(step, grown / (grown + size.real(2))), x});
}

// For x = 2^e * m with m near 1, log2 x is e plus a series in (m - 1) / (m + 1).
Value logarithm(Step& step, const Value& x) {
  const Value bits = as_bits(to_double(x));
  const Value exponent =
      shift_right(bits - as_bits(to_double(x).real(std::numbers::sqrt2 / 2)), bits.integer(52), true);
  const Value near_one = as_float(bits - (exponent << 52));
  const Value one = near_one.real(1);
  const Value ratio = (near_one - one) / (near_one + one);
  const Value series =
      polynomial(ratio * ratio, 9, [](int i) { return 2 / std::numbers::ln2 / (2 * i + 1); });
  const Value whole = convert("sitofp", resize(exponent, 32), kDouble);
  const Value usual = round_unless_doubtful(step, multiply_add(ratio, series, whole));
  const Value unless_infinite = select(compare("olt", x, x.real(HUGE_VAL)), usual, x);
  const Value unless_zero = select(compare("oeq", x, x.real(0)), x.real(-HUGE_VAL), unless_infinite);
  return select(compare("olt", x, x.real(0)), x.real(NAN), unless_zero);
}

// Whole multiples of pi are taken off, or for the cosine odd multiples of half of it.
Value sine(Step& step, const Value& x, bool is_cosine) {
  // The first two parts of pi are so short that their products with the multiple are exact.
  constexpr std::array kPi = {0x1.921fb544p+1, 0x1.0b4611a6p-33, 0x1.3198a2e037073p-68};
  constexpr double kLargest = 0x1p19;
  step.avoid(compare("ogt", call("fabs", {x}), x.real(kLargest)));
  Value rest = to_double(x);
  const Value half = rest.real(is_cosine ? 0.5 : 0);
  const Value rounded = multiply_add(rest, rest.real(std::numbers::inv_pi), half) + rest.real(kRounder);
  const Value multiple = rounded - rest.real(kRounder) - half;
  for (const double part : kPi) rest = multiply_add(multiple, rest.real(-part), rest);
  const auto term = [](int i) { return (i % 2 == 0 ? 1 : -1) / factorial(2 * i + 1); };
  const Value value = as_bits(rest * polynomial(rest * rest, 10, term)) ^ as_bits(rounded) << 63;
  return round_unless_doubtful(step, as_float(value));
}

// Division and roots of doubles are slow. So the f32 result is corrected by what it leaves of x * y * y = 1,
// which fused operations give nearly exactly.
Value reciprocal_root(Step& step, const Value& x) {
  if (step.layout.vectors == Vectors::Baseline) {
    const Value root = call("sqrt", {to_double(x)});
    return root.real(1) / root;
  }
  constexpr double kUnknownRest = 0x1p-42;
  const auto fused = [](const Value& a, const Value& b, const Value& c) { return call("fma", {a, b, c}); };
  const Value rough = x.real(1) / call("sqrt", {x});
  const Value high = x * rough;
  const Value low = fused(x, rough, -high);
  const Value rest = fused(-low, rough, fused(-high, rough, x.real(1)));
  const Value half = rough * x.real(0.5);
  const Value lower = fused(half, rest - x.real(kUnknownRest), rough);
  step.avoid(compare("one", lower, fused(half, rest + x.real(kUnknownRest), rough)));
  // Only zero, infinity and the numbers that have no root give a NaN here, and for those the first is exact.
  return select(is_nan(lower), rough, lower);
}

}  // namespace

Value approximate(Step& step, const Value& x) {
  switch (step.instruction.opcode) {
    case Opcode::Ex2: return power_of_two(step, x);
    case Opcode::Lg2: return logarithm(step, x);
    case Opcode::Sin: return sine(step, x, false);
    case Opcode::Cos: return sine(step, x, true);
    case Opcode::Tanh: return hyperbolic_tangent(step, x);
    case Opcode::Rsqrt: return reciprocal_root(step, x);
    default: throw Unsupported{};
  }
}

}  // namespace kernspect::jit
