// The C library's mathematics, for kernels. What has no instruction is computed by picolibc and libgcc.
//
// The C++ library's overloads for floats and integers are constexpr, so they already run on the device. Its
// templates for mixed arguments, such as pow(float, int), call the C functions that they could see where they
// were defined. That is why the device's functions are declared before <math.h> is included.
#pragma once

// Clang lets only a system header overload the library's constexpr functions, and a build may name ours by
// -I.
#pragma clang system_header

#include <stdlib.h>

#include <type_traits>

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists
#define KERNSPECT_MATH(Result, name, parameters, arguments) \
  __device__ inline Result name parameters {                \
    return __builtin_##name arguments;                      \
  }                                                         \
  namespace std {                                           \
  using ::name;                                             \
  }
#define KERNSPECT_MATH_TO(Result, name)         \
  KERNSPECT_MATH(Result, name, (double x), (x)) \
  KERNSPECT_MATH(Result, name##f, (float x), (x))
#define KERNSPECT_MATH_WITH(name, ForDouble, ForFloat)          \
  KERNSPECT_MATH(double, name, (double x, ForDouble y), (x, y)) \
  KERNSPECT_MATH(float, name##f, (float x, ForFloat y), (x, y))
#define KERNSPECT_MATH_1(name)                  \
  KERNSPECT_MATH(double, name, (double x), (x)) \
  KERNSPECT_MATH(float, name##f, (float x), (x))
#define KERNSPECT_MATH_2(name) KERNSPECT_MATH_WITH(name, double, float)

KERNSPECT_MATH_1(acos)
KERNSPECT_MATH_1(acosh)
KERNSPECT_MATH_1(asin)
KERNSPECT_MATH_1(asinh)
KERNSPECT_MATH_1(atan)
KERNSPECT_MATH_1(atanh)
KERNSPECT_MATH_1(cbrt)
KERNSPECT_MATH_1(ceil)
KERNSPECT_MATH_1(cos)
KERNSPECT_MATH_1(cosh)
KERNSPECT_MATH_1(erf)
KERNSPECT_MATH_1(exp)
KERNSPECT_MATH_1(exp10)
KERNSPECT_MATH_1(exp2)
KERNSPECT_MATH_1(expm1)
KERNSPECT_MATH_1(fabs)
KERNSPECT_MATH_1(floor)
KERNSPECT_MATH_1(lgamma)
KERNSPECT_MATH_1(log)
KERNSPECT_MATH_1(log10)
KERNSPECT_MATH_1(log1p)
KERNSPECT_MATH_1(log2)
KERNSPECT_MATH_1(logb)
KERNSPECT_MATH_1(nearbyint)
KERNSPECT_MATH_1(rint)
KERNSPECT_MATH_1(round)
KERNSPECT_MATH_1(sin)
KERNSPECT_MATH_1(sinh)
KERNSPECT_MATH_1(sqrt)
KERNSPECT_MATH_1(tan)
KERNSPECT_MATH_1(tanh)
KERNSPECT_MATH_1(trunc)
KERNSPECT_MATH_2(atan2)
KERNSPECT_MATH_2(copysign)
KERNSPECT_MATH_2(fdim)
KERNSPECT_MATH_2(fmax)
KERNSPECT_MATH_2(fmin)
KERNSPECT_MATH_2(fmod)
KERNSPECT_MATH_2(hypot)
KERNSPECT_MATH_2(nextafter)
KERNSPECT_MATH_2(remainder)
KERNSPECT_MATH_WITH(frexp, int*, int*)
KERNSPECT_MATH_WITH(ldexp, int, int)
KERNSPECT_MATH_WITH(modf, double*, float*)
KERNSPECT_MATH_WITH(scalbln, long, long)
KERNSPECT_MATH_WITH(scalbn, int, int)
KERNSPECT_MATH_TO(int, ilogb)
KERNSPECT_MATH_TO(long, lrint)
KERNSPECT_MATH_TO(long, lround)
KERNSPECT_MATH_TO(long long, llrint)
KERNSPECT_MATH_TO(long long, llround)
KERNSPECT_MATH(double, erfc, (double x), (x))
KERNSPECT_MATH(double, pow, (double x, double y), (x, y))
KERNSPECT_MATH(double, fma, (double x, double y, double z), (x, y, z))
KERNSPECT_MATH(float, fmaf, (float x, float y, float z), (x, y, z))
KERNSPECT_MATH(float, remquof, (float x, float y, int* quotient), (x, y, quotient))
KERNSPECT_MATH(double, nan, (const char* payload), (payload))
KERNSPECT_MATH(float, nanf, (const char* payload), (payload))
KERNSPECT_MATH(int, abs, (int x), (x))
KERNSPECT_MATH(long, labs, (long x), (x))
KERNSPECT_MATH(long long, llabs, (long long x), (x))

// Clang has no builtins for the Bessel functions, so the library's own are reached by their symbols.
#define KERNSPECT_BESSEL_OF(Real, name, parameters, arguments)  \
  __device__ Real __kernspect_##name parameters __asm__(#name); \
  __device__ inline Real name parameters {                      \
    return __kernspect_##name arguments;                        \
  }
#define KERNSPECT_BESSEL(Real, kind, f)                \
  KERNSPECT_BESSEL_OF(Real, kind##0##f, (Real x), (x)) \
  KERNSPECT_BESSEL_OF(Real, kind##1##f, (Real x), (x)) \
  KERNSPECT_BESSEL_OF(Real, kind##n##f, (int order, Real x), (order, x))
KERNSPECT_BESSEL(double, j, )
KERNSPECT_BESSEL(double, y, )
KERNSPECT_BESSEL(float, j, f)
KERNSPECT_BESSEL(float, y, f)
// NOLINTEND(bugprone-macro-parentheses)

#undef KERNSPECT_BESSEL
#undef KERNSPECT_BESSEL_OF
#undef KERNSPECT_MATH_2
#undef KERNSPECT_MATH_1
#undef KERNSPECT_MATH_WITH
#undef KERNSPECT_MATH_TO
#undef KERNSPECT_MATH

// The library takes exp(lgamma(x)), which loses ten bits for large results. So x is first brought to between
// 1 and 2, where the logarithm is small.
__device__ inline double tgamma(double x) {
  if (!(fabs(x) < 190) || (x <= 0 && x == floor(x))) return __builtin_tgamma(x);
  double factor = 1;
  while (x > 2) factor *= --x;
  while (x < 1) factor /= x++;
  return factor * __builtin_tgamma(x);
}

// The library's own remainder from this function has the wrong sign for some subnormal divisors.
__device__ inline double remquo(double x, double y, int* quotient) {
  __builtin_remquo(x, y, quotient);
  return remainder(x, y);
}

// The error of the library's powf grows with the exponent. Doubles are too slow on RV32 to be used always.
__device__ inline float powf(float x, float y) {
  return fabsf(y) <= 4 ? __builtin_powf(x, y) : static_cast<float>(pow(x, y));
}

// The library's versions of these two are wrong by dozens of units in the last place.
__device__ inline float erfcf(float x) {
  return static_cast<float>(erfc(x));
}
__device__ inline float tgammaf(float x) {
  return static_cast<float>(tgamma(x));
}

namespace std {

using ::erfcf;
using ::powf;
using ::remquo;
using ::tgamma;
using ::tgammaf;

// An overload for the device that is declared first takes the place of the C++ library's constexpr one.
__device__ inline float erfc(float x) {
  return erfcf(x);
}
__device__ inline float pow(float x, float y) {
  return powf(x, y);
}
__device__ inline float tgamma(float x) {
  return tgammaf(x);
}

// These overloads are the ones that libstdc++ does not make constexpr.
__device__ inline long abs(long x) {
  return __builtin_labs(x);
}
__device__ inline long long abs(long long x) {
  return __builtin_llabs(x);
}
__device__ inline float frexp(float x, int* exponent) {
  return __builtin_frexpf(x, exponent);
}
__device__ inline float modf(float x, float* whole) {
  return __builtin_modff(x, whole);
}
__device__ inline float remquo(float x, float y, int* quotient) {
  return __builtin_remquof(x, y, quotient);
}

}  // namespace std

#include <math.h>

// For any two numbers. A function of the program's own, or std::min, is a better match.
template <class A, class B, class = std::enable_if_t<std::is_arithmetic_v<A> && std::is_arithmetic_v<B>>>
constexpr std::common_type_t<A, B> min(A a, B b) {
  using T = std::common_type_t<A, B>;
  return T(b) < T(a) || a != a ? T(b) : T(a);  // NOLINT(misc-redundant-expression): a NaN loses
}

template <class A, class B, class = std::enable_if_t<std::is_arithmetic_v<A> && std::is_arithmetic_v<B>>>
constexpr std::common_type_t<A, B> max(A a, B b) {
  using T = std::common_type_t<A, B>;
  return T(b) > T(a) || a != a ? T(b) : T(a);  // NOLINT(misc-redundant-expression): a NaN loses
}
