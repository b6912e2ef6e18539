// Complex numbers as pairs of floats or doubles, with the real part in `x`. Any C++17 compiler can use this.
#pragma once

#include "../kernspect/rounding.h"
#include "hip_runtime.h"

using hipFloatComplex = float2;
using hipDoubleComplex = double2;
using hipComplex = hipFloatComplex;

// Defines the functions of one precision, whose names end in `f` for floats. A quotient's operands are first
// divided by the larger part of the divisor, so that the squares cannot overflow or vanish.
// NOLINTBEGIN(bugprone-macro-parentheses, readability-identifier-naming): the names are HIP's
#define KERNSPECT_COMPLEX(Complex, Real, f)                                               \
  constexpr Complex make_##Complex(Real real, Real imaginary) {                           \
    return {real, imaginary};                                                             \
  }                                                                                       \
  constexpr Real hipCreal##f(Complex z) {                                                 \
    return z.x;                                                                           \
  }                                                                                       \
  constexpr Real hipCimag##f(Complex z) {                                                 \
    return z.y;                                                                           \
  }                                                                                       \
  constexpr Complex hipConj##f(Complex z) {                                               \
    return {z.x, -z.y};                                                                   \
  }                                                                                       \
  constexpr Real hipCsqabs##f(Complex z) {                                                \
    return z.x * z.x + z.y * z.y;                                                         \
  }                                                                                       \
  KERNSPECT_ANYWHERE Real hipCabs##f(Complex z) {                                         \
    return __builtin_hypot##f(z.x, z.y);                                                  \
  }                                                                                       \
  constexpr Complex hipCadd##f(Complex p, Complex q) {                                    \
    return p + q;                                                                         \
  }                                                                                       \
  constexpr Complex hipCsub##f(Complex p, Complex q) {                                    \
    return p - q;                                                                         \
  }                                                                                       \
  constexpr Complex hipCmul##f(Complex p, Complex q) {                                    \
    return {p.x * q.x - p.y * q.y, p.x * q.y + p.y * q.x};                                \
  }                                                                                       \
  constexpr Complex hipCfma##f(Complex p, Complex q, Complex r) {                         \
    return hipCmul##f(p, q) + r;                                                          \
  }                                                                                       \
  KERNSPECT_ANYWHERE Complex hipCdiv##f(Complex p, Complex q) {                           \
    const Real scale = __builtin_fmax##f(__builtin_fabs##f(q.x), __builtin_fabs##f(q.y)); \
    return hipCmul##f(p / scale, hipConj##f(q / scale)) / hipCsqabs##f(q / scale);        \
  }
KERNSPECT_COMPLEX(hipFloatComplex, float, f)
KERNSPECT_COMPLEX(hipDoubleComplex, double, )
#undef KERNSPECT_COMPLEX

constexpr hipComplex make_hipComplex(float real, float imaginary) {
  return {real, imaginary};
}
// NOLINTEND(bugprone-macro-parentheses, readability-identifier-naming)

constexpr hipFloatComplex hipComplexDoubleToFloat(hipDoubleComplex z) {
  return {z.x, z.y};
}

constexpr hipDoubleComplex hipComplexFloatToDouble(hipFloatComplex z) {
  return {z.x, z.y};
}
