// Mathematics on the device. What has no instruction is computed by picolibc and libgcc.
#pragma once

#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#include <type_traits>

// The standard library's overloads for float and for integers are constexpr, and so already run on the
// device. These are the ones that it takes from C.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists
#define KERNSPECT_MATH_OF(Result, name, parameters, arguments) \
  __device__ inline Result name parameters {                   \
    return __builtin_##name arguments;                         \
  }                                                            \
  namespace std {                                              \
  using ::name;                                                \
  }
#define KERNSPECT_MATH_1(name)                     \
  KERNSPECT_MATH_OF(double, name, (double x), (x)) \
  KERNSPECT_MATH_OF(float, name##f, (float x), (x))
#define KERNSPECT_MATH_WITH(name, ForDouble, ForFloat)             \
  KERNSPECT_MATH_OF(double, name, (double x, ForDouble y), (x, y)) \
  KERNSPECT_MATH_OF(float, name##f, (float x, ForFloat y), (x, y))
#define KERNSPECT_MATH_2(name) KERNSPECT_MATH_WITH(name, double, float)
#define KERNSPECT_MATH_TO(Result, name)            \
  KERNSPECT_MATH_OF(Result, name, (double x), (x)) \
  KERNSPECT_MATH_OF(Result, name##f, (float x), (x))
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
KERNSPECT_MATH_1(acos) KERNSPECT_MATH_1(acosh) KERNSPECT_MATH_1(asin) KERNSPECT_MATH_1(asinh)
KERNSPECT_MATH_1(atan) KERNSPECT_MATH_1(atanh) KERNSPECT_MATH_1(cbrt) KERNSPECT_MATH_1(ceil)
KERNSPECT_MATH_1(cos) KERNSPECT_MATH_1(cosh) KERNSPECT_MATH_1(erf) KERNSPECT_MATH_1(erfc)
KERNSPECT_MATH_1(exp) KERNSPECT_MATH_1(exp2) KERNSPECT_MATH_1(expm1) KERNSPECT_MATH_1(fabs)
KERNSPECT_MATH_1(floor) KERNSPECT_MATH_1(lgamma) KERNSPECT_MATH_1(log) KERNSPECT_MATH_1(log10)
KERNSPECT_MATH_1(log1p) KERNSPECT_MATH_1(log2) KERNSPECT_MATH_1(logb) KERNSPECT_MATH_1(nearbyint)
KERNSPECT_MATH_1(rint) KERNSPECT_MATH_1(round) KERNSPECT_MATH_1(sin) KERNSPECT_MATH_1(sinh)
KERNSPECT_MATH_1(sqrt) KERNSPECT_MATH_1(tan) KERNSPECT_MATH_1(tanh) KERNSPECT_MATH_1(tgamma)
KERNSPECT_MATH_1(trunc) KERNSPECT_MATH_1(exp10)
KERNSPECT_MATH_2(atan2) KERNSPECT_MATH_2(copysign) KERNSPECT_MATH_2(fdim) KERNSPECT_MATH_2(fmax)
KERNSPECT_MATH_2(fmin) KERNSPECT_MATH_2(fmod) KERNSPECT_MATH_2(hypot) KERNSPECT_MATH_2(nextafter)
KERNSPECT_MATH_2(pow) KERNSPECT_MATH_2(remainder)
KERNSPECT_MATH_WITH(ldexp, int, int) KERNSPECT_MATH_WITH(scalbn, int, int)
KERNSPECT_MATH_WITH(frexp, int*, int*) KERNSPECT_MATH_WITH(modf, double*, float*)
KERNSPECT_MATH_TO(int, ilogb) KERNSPECT_MATH_TO(long, lrint) KERNSPECT_MATH_TO(long, lround)
KERNSPECT_MATH_TO(long long, llrint) KERNSPECT_MATH_TO(long long, llround)
KERNSPECT_MATH_OF(double, fma, (double x, double y, double z), (x, y, z))
KERNSPECT_MATH_OF(float, fmaf, (float x, float y, float z), (x, y, z))
KERNSPECT_MATH_OF(int, abs, (int x), (x))
KERNSPECT_MATH_OF(long, labs, (long x), (x))
KERNSPECT_MATH_OF(long long, llabs, (long long x), (x))
#undef KERNSPECT_MATH_TO
#undef KERNSPECT_MATH_2
#undef KERNSPECT_MATH_WITH
#undef KERNSPECT_MATH_1
#undef KERNSPECT_MATH_OF
    // clang-format on

    // These overloads are the exceptions, which are not constexpr in libstdc++.
    namespace std {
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
}  // namespace std
using std::abs;
using std::frexp;
using std::modf;

__device__ inline float rsqrtf(float x) {
  return 1 / sqrtf(x);
}
__device__ inline double rsqrt(double x) {
  return 1 / sqrt(x);
}

__device__ inline void sincosf(float x, float* sine, float* cosine) {
  *sine = sinf(x);
  *cosine = cosf(x);
}

__device__ inline void sincos(double x, double* sine, double* cosine) {
  *sine = sin(x);
  *cosine = cos(x);
}

// For any two numbers. A function of the program's own, or std::min, is a better match.
template <class A, class B, class = std::enable_if_t<std::is_arithmetic_v<A> && std::is_arithmetic_v<B>>>
constexpr std::common_type_t<A, B> min(A a, B b) {
  using T = std::common_type_t<A, B>;
  return T(b) < T(a) || __builtin_isnan(double(a)) ? T(b) : T(a);
}

template <class A, class B, class = std::enable_if_t<std::is_arithmetic_v<A> && std::is_arithmetic_v<B>>>
constexpr std::common_type_t<A, B> max(A a, B b) {
  using T = std::common_type_t<A, B>;
  return T(b) > T(a) || __builtin_isnan(double(a)) ? T(b) : T(a);
}

// A GPU's fast approximations are the precise functions here.
__device__ inline float __expf(float x) {
  return expf(x);
}
__device__ inline float __exp10f(float x) {
  return exp10f(x);
}
__device__ inline float __logf(float x) {
  return logf(x);
}
__device__ inline float __log2f(float x) {
  return log2f(x);
}
__device__ inline float __log10f(float x) {
  return log10f(x);
}
__device__ inline float __sinf(float x) {
  return sinf(x);
}
__device__ inline float __cosf(float x) {
  return cosf(x);
}
__device__ inline float __tanf(float x) {
  return tanf(x);
}
__device__ inline float __powf(float x, float y) {
  return powf(x, y);
}
__device__ inline float __fdividef(float x, float y) {
  return x / y;
}
__device__ inline float __fsqrt_rn(float x) {
  return sqrtf(x);
}
__device__ inline float __fmaf_rn(float x, float y, float z) {
  return fmaf(x, y, z);
}
__device__ inline float __saturatef(float x) {
  return fminf(fmaxf(x, 0), 1);
}

__device__ inline int __float_as_int(float x) {
  return __builtin_bit_cast(int, x);
}
__device__ inline unsigned __float_as_uint(float x) {
  return __builtin_bit_cast(unsigned, x);
}
__device__ inline float __int_as_float(int x) {
  return __builtin_bit_cast(float, x);
}
__device__ inline float __uint_as_float(unsigned x) {
  return __builtin_bit_cast(float, x);
}
__device__ inline long long __double_as_longlong(double x) {
  return __builtin_bit_cast(long long, x);
}
__device__ inline double __longlong_as_double(long long x) {
  return __builtin_bit_cast(double, x);
}

__device__ inline unsigned __popc(unsigned x) {
  return __builtin_popcount(x);
}
__device__ inline unsigned __popcll(unsigned long long x) {
  return __builtin_popcountll(x);
}
__device__ inline int __clz(int x) {
  return x == 0 ? 32 : __builtin_clz(x);
}
__device__ inline int __clzll(long long x) {
  return x == 0 ? 64 : __builtin_clzll(x);
}
__device__ inline unsigned __ffs(int x) {
  return __builtin_ffs(x);
}
__device__ inline unsigned __ffsll(long long x) {
  return __builtin_ffsll(x);
}
__device__ inline unsigned __brev(unsigned x) {
  return __builtin_bitreverse32(x);
}
__device__ inline unsigned long long __brevll(unsigned long long x) {
  return __builtin_bitreverse64(x);
}
__device__ inline int __mulhi(int x, int y) {
  return static_cast<int>(int64_t{x} * y >> 32);
}
__device__ inline unsigned __umulhi(unsigned x, unsigned y) {
  return static_cast<unsigned>(uint64_t{x} * y >> 32);
}
