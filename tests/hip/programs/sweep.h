// Compares expressions on the device with references that the host works out, over many inputs.
//
// A sweep is a list of X(expression, reference) or X(expression, reference, ulps), and the declarations of
// the operands that they use. A reference is a long double, which holds every result exactly.
#pragma once

#include <cfenv>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <map>
#include <random>

#include "check.h"

struct Input {
  uint64_t a, b, c;
};

template <class T>
__host__ __device__ T from_bits(uint64_t bits) {
  T value;
  memcpy(static_cast<void*>(&value), &bits, sizeof value);
  return value;
}

enum class Kind { Signed, Unsigned, Float, Double, Half, Bfloat };

struct Result {
  uint64_t bits;
  Kind kind;
};

struct __half;

template <class T>
__host__ __device__ Result result_of(T value) {
  if constexpr (std::is_integral_v<T>)
    return {uint64_t(value), std::is_signed_v<T> ? Kind::Signed : Kind::Unsigned};
  Result result = {0, std::is_same_v<T, __half> ? Kind::Half
                      : sizeof(T) == 2          ? Kind::Bfloat
                      : sizeof(T) == 4          ? Kind::Float
                                                : Kind::Double};
  memcpy(&result.bits, &value, sizeof value);
  return result;
}

// The value of a 16-bit float by its definition, as if the highest exponent were one like the others.
inline long double magnitude_of(int bits, int fraction_bits) {
  const int one = 1 << fraction_bits, bias = 0x3fff / one;
  return std::ldexp(1.0L * (bits % one + (bits < one ? 0 : one)),
                    (bits < one ? 1 : bits / one) - bias - fraction_bits);
}

inline long double value_of(Result result) {
  if (result.kind == Kind::Signed) return int64_t(result.bits);
  if (result.kind == Kind::Unsigned) return result.bits;
  if (result.kind == Kind::Float) return from_bits<float>(result.bits);
  if (result.kind == Kind::Double) return from_bits<double>(result.bits);
  const int fraction_bits = result.kind == Kind::Half ? 10 : 7;
  const int bits = result.bits & 0x7fff, infinity = 0x8000 - (1 << fraction_bits);
  const long double size = bits > infinity    ? NAN
                           : bits == infinity ? INFINITY
                                              : magnitude_of(bits, fraction_bits);
  return result.bits & 0x8000 ? -size : size;
}

inline bool is_same(long double a, long double b) {
  return std::isnan(b) ? std::isnan(a) : a == b && std::signbit(a) == std::signbit(b);
}

template <class Real>
bool is_near(long double actual, long double expected, int ulps) {
  using Limits = std::numeric_limits<Real>;
  if (ulps == 0 || !std::isfinite(Real(expected))) return is_same(actual, Real(expected));
  const long double unit = std::ldexp(1.0L * Limits::epsilon(), std::ilogb(expected));
  return std::fabs(actual - expected) <= ulps * std::fmax(unit, Limits::denorm_min());
}

inline void compare(const char* text, Input in, Result result, long double expected, int ulps = 0) {
  const long double actual = value_of(result);
  const bool holds = result.kind == Kind::Float      ? is_near<float>(actual, expected, ulps)
                     : result.kind == Kind::Double   ? is_near<double>(actual, expected, ulps)
                     : result.kind <= Kind::Unsigned ? actual == expected
                                                     : is_same(actual, expected);
  ++checks;
  if (holds) return;
  ++failures;
  static std::map<const char*, int> shown;
  if (++shown[text] <= 3)
    std::printf("%s of %llx, %llx, %llx is %.20Lg and not %.20Lg\n", text, 0ULL + in.a, 0ULL + in.b,
                0ULL + in.c, actual, expected);
}

#define SWEEP_COUNT(...) +1  // NOLINT(bugprone-macro-parentheses)
#define SWEEP_COMPUTE(expression, ...) *out++ = result_of(expression);
#define SWEEP_COMPARE(expression, ...) compare(#expression, in, *results++, __VA_ARGS__);
#define SWEEP(Name, where, CASES, ...)                     \
  struct Name {                                            \
    static constexpr size_t kCount = 0 CASES(SWEEP_COUNT); \
    static where void compute(Input in, Result* out) {     \
      __VA_ARGS__;                                         \
      CASES(SWEEP_COMPUTE)                                 \
    }                                                      \
    static void verify(Input in, const Result* results) {  \
      __VA_ARGS__;                                         \
      CASES(SWEEP_COMPARE)                                 \
    }                                                      \
  }

template <class Sweep>
void sweep_on_host(const std::vector<Input>& inputs) {
  Result results[Sweep::kCount];
  for (const Input& in : inputs) {
    Sweep::compute(in, results);
    Sweep::verify(in, results);
  }
}

#ifdef __HIP__
template <class Sweep>
__global__ void compute_sweep(const Input* inputs, unsigned count, Result* results) {
  for (unsigned i = threadIdx.x; i < count; i += blockDim.x)
    Sweep::compute(inputs[i], results + i * Sweep::kCount);
}

template <class Sweep>
void sweep_on_device(const std::vector<Input>& inputs) {
  Result* out = zeros<Result>(inputs.size() * Sweep::kCount);
  compute_sweep<Sweep><<<1, 32>>>(to_device(inputs), inputs.size(), out);
  const std::vector<Result> results = to_host(out, inputs.size() * Sweep::kCount);
  for (size_t i = 0; i < inputs.size(); ++i) Sweep::verify(inputs[i], &results[i * Sweep::kCount]);
}
#endif

inline std::mt19937_64 random_bits;

// Returns the bits of a float that is often a zero, a subnormal, an infinity, a NaN, a tie or close to one.
inline uint64_t awkward_float(int width, int fraction_bits) {
  const uint64_t all = (uint64_t{1} << fraction_bits) - 1;
  const uint64_t top = (uint64_t{1} << (width - fraction_bits - 1)) - 1;
  const uint64_t few = random_bits() << random_bits() % fraction_bits;
  const uint64_t fractions[] = {0, all, random_bits(), random_bits(), few, few, few + 1, few - 1};
  const uint64_t edges[] = {0, 0, 1, top - 1, top};
  const uint64_t exponents[] = {edges[random_bits() % 5], random_bits(), top / 2 - 2 + random_bits() % 4,
                                top / 2 - 27 + random_bits() % 45, top / 2 + random_bits() % 66};
  return random_bits() % 2 << (width - 1) | (exponents[random_bits() % 5] & top) << fraction_bits |
         (fractions[random_bits() % 8] & all);
}

// Returns an integer with a run of equal bits at either end.
inline uint64_t awkward_integer() {
  const uint64_t bits = random_bits() << random_bits() % 64 >> random_bits() % 64;
  return (random_bits() % 2 == 0 ? bits : -bits) + random_bits() % 3 - 1;
}

template <class Make>
std::vector<Input> inputs_from(size_t count, Make make) {
  std::vector<Input> inputs(count);
  for (Input& in : inputs) in = {make(), make(), make()};
  return inputs;
}

// Runs `work` in one of the host's rounding modes. Its operands must be volatile, or it may be moved out.
template <class Work>
long double in_mode(int mode, Work work) {
  std::fesetround(mode);
  const volatile auto result = work();
  std::fesetround(FE_TONEAREST);
  return result;
}

template <class Integer>
long double as_integer(long double x, int mode) {
  using Limits = std::numeric_limits<Integer>;
  const volatile long double operand = x;
  const long double whole = in_mode(mode, [&] { return std::nearbyint(operand); });
  return std::isnan(x) ? 0 : std::fmin(std::fmax(whole, Limits::min()), Limits::max());
}

#define EACH_MODE(CASES, ...)            \
  CASES(_rn, FE_TONEAREST, __VA_ARGS__)  \
  CASES(_rz, FE_TOWARDZERO, __VA_ARGS__) \
  CASES(_ru, FE_UPWARD, __VA_ARGS__) CASES(_rd, FE_DOWNWARD, __VA_ARGS__)
