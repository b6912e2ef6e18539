// Converts numbers to and from the binary floating-point formats that GPUs use, under every rounding mode.
// The host has no arithmetic for most of them, but they differ only in the widths of their fields and in
// which codes are special, so one description covers all. For example, 1.5 is:
//
//   kF16  = {5, 10}    0 01111 1000000000
//   kE4M3 = {4, 3}     0 0111 100
#pragma once

#include <cassert>
#include <cstdint>

namespace kernspect {

enum class Rounding : uint8_t { NearestEven, TowardZero, Down, Up, NearestAway };

struct FloatFormat {
  int exponent_bits;
  int fraction_bits;
  // e4m3 has no infinity. Its top exponent holds numbers, except for one code, which is NaN.
  bool has_infinity = true;

  // The formats of 4 and 6 bits have no NaN either.
  bool has_nan = true;

  uint64_t sign_bit() const { return uint64_t{1} << (exponent_bits + fraction_bits); }

  // Returns the NaN that a GPU makes, in which every bit but the sign is set. In a format with no NaN, that
  // code is the largest number.
  uint64_t nan() const { return sign_bit() - 1; }

  // Requires: has_infinity.
  uint64_t infinity() const {
    assert(has_infinity);
    return sign_bit() - (uint64_t{1} << fraction_bits);
  }

  uint64_t largest() const { return (has_infinity ? infinity() : nan()) - (has_nan ? 1 : 0); }

  uint64_t smallest_normal() const { return uint64_t{1} << fraction_bits; }

  // Returns true if .ftz would flush this result to zero. A GPU first rounds to the full precision, as if
  // there were no subnormal numbers. So a value may be flushed even though encode() would round it up to the
  // smallest normal number.
  bool underflows(long double value, Rounding rounding = Rounding::NearestEven) const;

  // Returns the value of `bits`, which a double always holds exactly.
  double decode(uint64_t bits) const;

  // Rounds `value` to this format. A long double holds any double or 64-bit integer exactly, so the value is
  // rounded only once. In a format with no infinity, a value that is too large becomes the largest number.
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
