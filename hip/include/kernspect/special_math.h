// The mathematics that HIP has beyond C's. Each function is built on the C library's, for floats and doubles.
#pragma once

#include <limits>

#include "c_math.h"

namespace kernspect_detail {

constexpr double kPi = 3.141592653589793;
constexpr double kRootOfTwo = 1.4142135623730951;
constexpr double kHalfRootOfPi = 0.886226925452758;

// Returns the sine of pi * x, moved on by a number of quarter turns. The angle is reduced before it is
// multiplied by pi, which is exact, so whole and half numbers give exact results however large they are.
template <class Real>
__device__ Real sine_of_half_turns(Real x, int quarters) {
  const Real within_turn = std::fmod(x, Real{2});
  if (std::isnan(within_turn)) return within_turn;
  const Real nearest = std::rint(2 * within_turn);
  const Real angle = (within_turn - nearest / 2) * Real(kPi);
  const int quadrant = static_cast<int>(nearest) + quarters;
  const Real value = (quadrant & 1) != 0 ? std::cos(angle) : std::sin(angle);
  if (value == 0) return quarters == 0 ? std::copysign(Real{0}, x) : 0;
  return (quadrant & 2) != 0 ? -value : value;
}

// Returns exp(factor * x * x), where the factor is a power of two. The square's rounding error would be
// magnified by its size, so it is recovered and applied.
template <class Real>
__device__ Real exp_of_square(Real x, Real factor) {
  const Real square = x * x;
  const Real error = square < 2048 ? std::fma(x, x, -square) : 0;
  return std::exp(factor * square) * (1 + factor * error);
}

// Where erfc would underflow, this uses its asymptotic series.
template <class Real>
__device__ Real scaled_erfc(Real x) {
  if (!(x > (sizeof(Real) == 4 ? 9 : 26))) return exp_of_square(x, Real{1}) * std::erfc(x);
  Real sum = 1;
  for (int odd = 15; odd > 0; odd -= 2) sum = 1 - sum * Real(odd) / (2 * x * x);
  return sum * Real(0.5 / kHalfRootOfPi) / x;
}

// Solves erf(x) = y by Halley's method. Requires: |y| <= 1/2.
template <class Real>
__device__ Real inverse_erf_near_zero(Real y) {
  Real x = y * Real(kHalfRootOfPi);
  if (std::fabs(y) < Real(1e-9)) return x;
  for (int i = 0; i < 3; ++i) {
    const Real step = (std::erf(x) - y) * Real(kHalfRootOfPi) * std::exp(x * x);
    x -= step / (1 + x * step);
  }
  return x;
}

// Solves log(erfc(x)) = log(y) by Newton's method, which cannot underflow. Requires: y is not above 1/2.
template <class Real>
__device__ Real inverse_erfc_of_tail(Real y) {
  if (y == 0) return std::numeric_limits<Real>::infinity();
  const Real target = -std::log(y);
  Real x = std::sqrt(target);
  for (int i = 0; i < (sizeof(Real) == 4 ? 4 : 6); ++i) {
    const Real scaled = scaled_erfc(x);
    x += (std::log(scaled) + (target - x * x)) * scaled * Real(kHalfRootOfPi);
  }
  return x;
}

template <class Real>
__device__ Real inverse_erf(Real y) {
  if (std::fabs(y) <= Real(0.5)) return inverse_erf_near_zero(y);
  return std::copysign(inverse_erfc_of_tail(1 - std::fabs(y)), y);
}

template <class Real>
__device__ Real inverse_erfc(Real y) {
  return y < Real(0.5) ? inverse_erfc_of_tail(y) : inverse_erf(1 - y);
}

// In the lower tail, erfc would magnify the rounding error of its argument, and the scaled function does not.
template <class Real>
__device__ Real normal_distribution(Real x) {
  const Real argument = -x / Real(kRootOfTwo);
  return x < -1 ? scaled_erfc(argument) / 2 * exp_of_square(x, Real(-0.5)) : std::erfc(argument) / 2;
}

// The modified Bessel function of the first kind, by its power series or, far from 0, its asymptotic series.
// Requires: the order is 0 or 1.
__device__ inline double bessel_i(int order, double x) {
  const double size = fabs(x);
  const bool is_far = size > 20;
  double term = 1;
  double sum = 1;
  for (int k = 1; fabs(term) > sum * 0x1p-56; ++k) {
    term *= is_far ? ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * size)
                   : x / (2 * k) * x / (2 * (k + order));
    sum += term;
  }
  if (!is_far) return order == 0 ? sum : sum * x / 2;
  const double root = exp(size / 2);  // since exp(size) overflows before the result does
  const double value = std::isinf(root) ? root : sum * root / sqrt(2 * kPi * size) * root;
  return order == 0 ? value : copysign(value, x);
}

// The values are scaled so that the largest is near 1, and so no square that matters overflows or vanishes.
template <class Real>
__device__ Real length_of(int count, const Real* values) {
  Real largest = 0;
  for (int i = 0; i < count; ++i) largest = max(largest, std::fabs(values[i]));
  if (std::isinf(largest)) return largest;
  int exponent = 0;
  std::frexp(largest, &exponent);
  Real sum = 0;
  for (int i = 0; i < count; ++i) {
    const Real scaled = std::ldexp(values[i], -exponent);
    sum += scaled * scaled;
  }
  return std::ldexp(std::sqrt(sum), exponent);
}

}  // namespace kernspect_detail

// Defines the functions of one precision, whose names end in `f` for floats.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define KERNSPECT_SPECIAL_MATH(Real, f)                                  \
  __device__ inline Real rsqrt##f(Real x) {                              \
    return 1 / std::sqrt(x);                                             \
  }                                                                      \
  __device__ inline Real rcbrt##f(Real x) {                              \
    return 1 / std::cbrt(x);                                             \
  }                                                                      \
  __device__ inline Real powi##f(Real x, int n) {                        \
    return static_cast<Real>(pow(double{x}, static_cast<double>(n)));    \
  }                                                                      \
  __device__ inline Real sinpi##f(Real x) {                              \
    return kernspect_detail::sine_of_half_turns(x, 0);                   \
  }                                                                      \
  __device__ inline Real cospi##f(Real x) {                              \
    return kernspect_detail::sine_of_half_turns(x, 1);                   \
  }                                                                      \
  __device__ inline void sincos##f(Real x, Real* sine, Real* cosine) {   \
    *sine = std::sin(x);                                                 \
    *cosine = std::cos(x);                                               \
  }                                                                      \
  __device__ inline void sincospi##f(Real x, Real* sine, Real* cosine) { \
    *sine = sinpi##f(x);                                                 \
    *cosine = cospi##f(x);                                               \
  }                                                                      \
  __device__ inline Real erfcx##f(Real x) {                              \
    return kernspect_detail::scaled_erfc(x);                             \
  }                                                                      \
  __device__ inline Real erfinv##f(Real y) {                             \
    return kernspect_detail::inverse_erf(y);                             \
  }                                                                      \
  __device__ inline Real erfcinv##f(Real y) {                            \
    return kernspect_detail::inverse_erfc(y);                            \
  }                                                                      \
  __device__ inline Real normcdf##f(Real x) {                            \
    return kernspect_detail::normal_distribution(x);                     \
  }                                                                      \
  __device__ inline Real normcdfinv##f(Real p) {                         \
    return 0 - Real(kernspect_detail::kRootOfTwo) * erfcinv##f(2 * p);   \
  }                                                                      \
  __device__ inline Real cyl_bessel_i0##f(Real x) {                      \
    return static_cast<Real>(kernspect_detail::bessel_i(0, x));          \
  }                                                                      \
  __device__ inline Real cyl_bessel_i1##f(Real x) {                      \
    return static_cast<Real>(kernspect_detail::bessel_i(1, x));          \
  }                                                                      \
  __device__ inline Real norm##f(int count, const Real* values) {        \
    return kernspect_detail::length_of(count, values);                   \
  }                                                                      \
  __device__ inline Real norm3d##f(Real x, Real y, Real z) {             \
    const Real values[] = {x, y, z};                                     \
    return norm##f(3, values);                                           \
  }                                                                      \
  __device__ inline Real norm4d##f(Real x, Real y, Real z, Real w) {     \
    const Real values[] = {x, y, z, w};                                  \
    return norm##f(4, values);                                           \
  }                                                                      \
  __device__ inline Real rhypot##f(Real x, Real y) {                     \
    return 1 / std::hypot(x, y);                                         \
  }                                                                      \
  __device__ inline Real rnorm##f(int count, const Real* values) {       \
    return 1 / norm##f(count, values);                                   \
  }                                                                      \
  __device__ inline Real rnorm3d##f(Real x, Real y, Real z) {            \
    return 1 / norm3d##f(x, y, z);                                       \
  }                                                                      \
  __device__ inline Real rnorm4d##f(Real x, Real y, Real z, Real w) {    \
    return 1 / norm4d##f(x, y, z, w);                                    \
  }
KERNSPECT_SPECIAL_MATH(float, f)
KERNSPECT_SPECIAL_MATH(double, )
#undef KERNSPECT_SPECIAL_MATH
// NOLINTEND(bugprone-macro-parentheses)

// As with the C++ library's functions, the plain name also takes floats.
__device__ inline void sincos(float x, float* sine, float* cosine) {
  sincosf(x, sine, cosine);
}
__device__ inline void sincospi(float x, float* sine, float* cosine) {
  sincospif(x, sine, cosine);
}
