// Binary floating-point formats of any width up to a double's, with every rounding mode.
#pragma once

#include <cassert>
#include <cstdint>

namespace kernspect {

enum class Rounding : uint8_t { NearestEven, TowardZero, Down, Up, NearestAway };

struct FloatFormat {
  int exponent_bits;
  int fraction_bits;
  bool has_infinity = true;  // e4m3 spends all but one code of its top exponent on numbers

  bool has_nan = true;  // and formats of 4 and 6 bits spend all

  uint64_t sign_bit() const { return uint64_t{1} << (exponent_bits + fraction_bits); }

  // The one that a GPU makes: every bit but the sign. In a format with no NaN, that is the largest number.
  uint64_t nan() const { return sign_bit() - 1; }

  // Requires: has_infinity.
  uint64_t infinity() const {
    assert(has_infinity);
    return sign_bit() - (uint64_t{1} << fraction_bits);
  }

  uint64_t largest() const { return (has_infinity ? infinity() : nan()) - (has_nan ? 1 : 0); }

  uint64_t smallest_normal() const { return uint64_t{1} << fraction_bits; }

  // Whether .ftz makes zero of a result. A GPU rounds to the full precision first, as if there were no
  // subnormal numbers, so a value that `encode` would round up to the smallest normal number may still be
  // flushed.
  bool underflows(long double value, Rounding rounding = Rounding::NearestEven) const;

  // Exact.
  double decode(uint64_t bits) const;

  // A long double holds any double or 64-bit integer exactly, so there is only one rounding.
  // A format with no infinity saturates.
  uint64_t encode(long double value, Rounding rounding = Rounding::NearestEven) const;
};

inline constexpr FloatFormat kF16 = {5, 10};
inline constexpr FloatFormat kBF16 = {8, 7};
inline constexpr FloatFormat kTF32 = {8, 10};
inline constexpr FloatFormat kF32 = {8, 23};
inline constexpr FloatFormat kF64 = {11, 52};
inline constexpr FloatFormat kE4M3 = {4, 3, false};
inline constexpr FloatFormat kE5M2 = {5, 2};
inline constexpr FloatFormat kE3M2 = {3, 2, false, false};
inline constexpr FloatFormat kE2M3 = {2, 3, false, false};
inline constexpr FloatFormat kE2M1 = {2, 1, false, false};

// A ue8m0 is only an exponent, with no sign and no zero. Its last code is NaN.
double decode_e8m0(uint8_t bits);
uint8_t encode_e8m0(double value, bool rounds_up, bool stays_finite);

}  // namespace kernspect
