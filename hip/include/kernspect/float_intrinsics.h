// The intrinsics of floats and doubles: arithmetic and conversions with a rounding mode in their names, the
// fast approximations, and access to the bits.
//
// RV32 has no instructions for doubles, so no instruction's rounding mode can serve for all of these. Instead
// the result is rounded to nearest, and then moved to its neighbour if the exact value lies on the side that
// the mode asks for. For every operation, that side is the sign of some a * b + c - d, which can be found
// exactly.
#pragma once

#include "rounding.h"
#include "special_math.h"

namespace kernspect_detail {

// Returns a number with the sign of the exact a * b + c - rounded.
// Requires: a, b and c are finite, and `rounded` is a * b + c rounded to nearest, or 0.
template <class Real>
__device__ Real residual(Real a, Real b, Real c, Real rounded) {
#pragma clang fp contract(off) reassociate(off)
  if (a == 0 || b == 0 || std::isinf(rounded)) return c - rounded;
  // All is scaled so that the product is near 1, where nothing overflows or underflows. A term that is far
  // from the product shares no bit with it, and still shares none when it is brought to a fixed distance.
  constexpr int kFar = 2 * std::numeric_limits<Real>::digits + 4;
  int of_a = 0;
  int of_b = 0;
  a = std::frexp(a, &of_a);
  b = std::frexp(b, &of_b);
  const auto scaled = [scale = of_a + of_b](Real x) {
    int exponent = 0;
    x = std::frexp(x, &exponent);
    return std::ldexp(x, max(min(exponent - scale, kFar), -kFar));
  };
  // Adding a term to the earlier ones leaves their errors behind. In the end, each term that is not 0
  // outweighs all that come before it. This is Shewchuk's growing of an expansion.
  const Real product = a * b;
  Real terms[] = {std::fma(a, b, -product), product, scaled(c), -scaled(rounded)};
  for (int next = 2; next < 4; ++next) {
    for (int i = 0; i < next; ++i) {
      const Real error = error_of_sum(terms[i], terms[next]);
      terms[next] += terms[i];
      terms[i] = error;
    }
  }
  Real leading = 0;
  for (const Real term : terms) leading = term != 0 ? term : leading;
  return leading;
}

// `rounded` is one of the two neighbours of the exact value, and `lack` has the sign of exact - rounded.
template <class Real>
__device__ Real redirect(Real rounded, Real lack, Rounding mode) {
  const bool is_negative = std::signbit(rounded);
  const bool is_too_near_zero = (lack < 0) == is_negative;
  if (lack == 0 || is_too_near_zero != rounds_away_from_zero(mode, is_negative)) return rounded;
  const auto bits = __builtin_bit_cast(typename FormatOf<Real>::Bits, rounded);
  return __builtin_bit_cast(Real, is_too_near_zero ? bits + 1 : bits - 1);
}

template <class Real>
__device__ Real rounded_fma(Real a, Real b, Real c, Rounding mode) {
  const Real nearest = std::fma(a, b, c);
  if (mode == Rounding::Nearest || !std::isfinite(a) || !std::isfinite(b) || !std::isfinite(c))
    return nearest;
  const Real lack = residual(a, b, c, nearest);
  // Terms that cancel give -0 when rounding down, and +0 otherwise.
  if (nearest == 0 && lack == 0 && mode == Rounding::Down)
    return std::signbit(a * b) || std::signbit(c) ? -Real{0} : 0;
  return redirect(nearest, lack, mode);
}

// Programs call __fadd_rn and __fmul_rn to keep the compiler from fusing the two.
template <class Real>
__device__ Real rounded_sum(Real a, Real b, Rounding mode) {
#pragma clang fp contract(off)
  return mode == Rounding::Nearest ? a + b : rounded_fma(a, Real{1}, b, mode);
}

// The zero that is added is the one that leaves the sign of a zero product alone.
template <class Real>
__device__ Real rounded_product(Real a, Real b, Rounding mode) {
#pragma clang fp contract(off)
  if (mode == Rounding::Nearest) return a * b;
  return rounded_fma(a, b, mode == Rounding::Down ? Real{0} : -Real{0}, mode);
}

template <class Real>
__device__ Real rounded_quotient(Real a, Real b, Rounding mode) {
  const Real nearest = a / b;
  if (mode == Rounding::Nearest || !std::isfinite(a) || !std::isfinite(b) || b == 0) return nearest;
  if (std::isinf(nearest)) return redirect(nearest, -nearest, mode);
  return redirect(nearest, residual(-nearest, std::fabs(b), b < 0 ? -a : a, Real{0}), mode);
}

template <class Real>
__device__ Real rounded_root(Real a, Rounding mode) {
  const Real nearest = std::sqrt(a);
  if (mode == Rounding::Nearest || !std::isfinite(nearest)) return nearest;
  return redirect(nearest, residual(-nearest, nearest, a, Real{0}), mode);
}

}  // namespace kernspect_detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define KERNSPECT_ARITHMETIC(ending, mode, Real, prefix, fused)  \
  __device__ inline Real prefix##add##ending(Real a, Real b) {   \
    return kernspect_detail::rounded_sum(a, b, mode);            \
  }                                                              \
  __device__ inline Real prefix##sub##ending(Real a, Real b) {   \
    return kernspect_detail::rounded_sum(a, -b, mode);           \
  }                                                              \
  __device__ inline Real prefix##mul##ending(Real a, Real b) {   \
    return kernspect_detail::rounded_product(a, b, mode);        \
  }                                                              \
  __device__ inline Real prefix##div##ending(Real a, Real b) {   \
    return kernspect_detail::rounded_quotient(a, b, mode);       \
  }                                                              \
  __device__ inline Real prefix##rcp##ending(Real a) {           \
    return kernspect_detail::rounded_quotient(Real{1}, a, mode); \
  }                                                              \
  __device__ inline Real prefix##sqrt##ending(Real a) {          \
    return kernspect_detail::rounded_root(a, mode);              \
  }                                                              \
  __device__ inline Real fused##ending(Real a, Real b, Real c) { \
    return kernspect_detail::rounded_fma(a, b, c, mode);         \
  }
KERNSPECT_EACH_ROUNDING(KERNSPECT_ARITHMETIC, float, __f, __fmaf)
KERNSPECT_EACH_ROUNDING(KERNSPECT_ARITHMETIC, double, __d, __fma)
#undef KERNSPECT_ARITHMETIC

#define KERNSPECT_CONVERSION(ending, mode, name, From, To) \
  __device__ inline To name##ending(From x) {              \
    return kernspect_detail::convert<To>(x, mode);         \
  }
#define KERNSPECT_CONVERSIONS(word, Integer)                                      \
  KERNSPECT_EACH_ROUNDING(KERNSPECT_CONVERSION, __float2##word, float, Integer)   \
  KERNSPECT_EACH_ROUNDING(KERNSPECT_CONVERSION, __double2##word, double, Integer) \
  KERNSPECT_EACH_ROUNDING(KERNSPECT_CONVERSION, __##word##2float, Integer, float) \
  KERNSPECT_EACH_ROUNDING(KERNSPECT_CONVERSION, __##word##2double, Integer, double)
KERNSPECT_CONVERSIONS(int, int)
KERNSPECT_CONVERSIONS(uint, unsigned)
KERNSPECT_CONVERSIONS(ll, long long)
KERNSPECT_CONVERSIONS(ull, unsigned long long)
KERNSPECT_EACH_ROUNDING(KERNSPECT_CONVERSION, __double2float, double, float)
#undef KERNSPECT_CONVERSIONS
#undef KERNSPECT_CONVERSION

#define KERNSPECT_BIT_CAST(name, From, To) \
  __device__ inline To name(From x) {      \
    return __builtin_bit_cast(To, x);      \
  }
KERNSPECT_BIT_CAST(__float_as_int, float, int)
KERNSPECT_BIT_CAST(__float_as_uint, float, unsigned)
KERNSPECT_BIT_CAST(__int_as_float, int, float)
KERNSPECT_BIT_CAST(__uint_as_float, unsigned, float)
KERNSPECT_BIT_CAST(__double_as_longlong, double, long long)
KERNSPECT_BIT_CAST(__longlong_as_double, long long, double)
#undef KERNSPECT_BIT_CAST
// NOLINTEND(bugprone-macro-parentheses)

__device__ inline int __double2hiint(double x) {
  return static_cast<int>(__double_as_longlong(x) >> 32);
}
__device__ inline int __double2loint(double x) {
  return static_cast<int>(__double_as_longlong(x));
}
__device__ inline double __hiloint2double(int high, int low) {
  return __builtin_bit_cast(double, static_cast<uint64_t>(high) << 32 | static_cast<uint32_t>(low));
}

__device__ inline float __frsqrt_rn(float x) {
  return static_cast<float>(rsqrt(double{x}));
}
__device__ inline float __saturatef(float x) {
  return fminf(fmaxf(x, 0), 1);
}

// A GPU's fast approximations are the precise functions here.
#define KERNSPECT_FAST(name)                  \
  __device__ inline float __##name(float x) { \
    return name(x);                           \
  }
KERNSPECT_FAST(expf)
KERNSPECT_FAST(exp2f)
KERNSPECT_FAST(exp10f)
KERNSPECT_FAST(logf)
KERNSPECT_FAST(log2f)
KERNSPECT_FAST(log10f)
KERNSPECT_FAST(sinf)
KERNSPECT_FAST(cosf)
KERNSPECT_FAST(tanf)
#undef KERNSPECT_FAST

__device__ inline void __sincosf(float x, float* sine, float* cosine) {
  sincosf(x, sine, cosine);
}
__device__ inline float __powf(float x, float y) {
  return powf(x, y);
}
__device__ inline float __fdividef(float x, float y) {
  return x / y;
}
__device__ inline float fdividef(float x, float y) {
  return x / y;
}
