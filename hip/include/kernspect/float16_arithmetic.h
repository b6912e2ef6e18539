// The arithmetic that the two 16-bit floats share, on values that have been widened to floats.
//
// A float has more than twice their bits. So a sum, product, quotient or square root that is rounded first to
// a float and then to 16 bits is still correctly rounded. The functions here are for the cases where the
// first rounding could move a value onto a tie, or across one.
#pragma once

#include "rounding.h"

namespace kernspect_detail {

template <class T>
constexpr bool kIsNumber = std::is_arithmetic_v<T>;
#ifdef __FLT16_MAX__
template <>
inline constexpr bool kIsNumber<_Float16> = true;
#endif

template <class T>
using IfNumber = std::enable_if_t<kIsNumber<T>, bool>;

template <class Number>
constexpr Number from_float(float value) {
  if constexpr (std::is_integral_v<Number> && !std::is_same_v<Number, bool>) {
    return saturate<Number>(value);
  } else {
    return static_cast<Number>(value);
  }
}

// Returns the bits of `a * b + c`. The product is exact in the wide type. An inexact sum is moved to its
// neighbour whose last bit is odd, which can never be a tie.
template <class Format>
KERNSPECT_ANYWHERE uint16_t fused_multiply_add(float a, float b, float c) {
  using Wide = std::conditional_t<std::is_same_v<Format, HalfFormat>, float, double>;
  const Wide product = Wide{a} * Wide{b};
  const Wide sum = product + Wide{c};
  const Wide error = error_of_sum(product, Wide{c});
  auto bits = __builtin_bit_cast(typename FormatOf<Wide>::Bits, sum);
  if (error < 0 || error > 0) bits = (bits - ((error < 0) != (sum < 0) ? 1 : 0)) | 1;
  return encode<Format>(__builtin_bit_cast(Wide, bits));
}

// Rounds a function's value, of which `estimate` may be wrong in its last few bits. If those bits could
// change the result, `precise` is called for the value as a double.
template <class Format, class Precise>
KERNSPECT_ANYWHERE uint16_t round_estimate(float estimate, Precise precise) {
  const uint16_t below = encode<Format>(estimate * (1 - 0x1p-21F));
  return below == encode<Format>(estimate * (1 + 0x1p-21F)) ? below : encode<Format>(precise());
}

// A NaN gives 0.
constexpr float clamp_to_unit(float x) {
  if (x > 1) return 1;
  return x > 0 ? x : 0;
}

// These put -0 below +0, and return a NaN only if both values are NaNs.
KERNSPECT_ANYWHERE float least(float a, float b) {
  return __builtin_isnan(b) || a < b || (a == b && __builtin_signbit(a)) ? a : b;
}

KERNSPECT_ANYWHERE float greatest(float a, float b) {
  return -least(-a, -b);
}

}  // namespace kernspect_detail
