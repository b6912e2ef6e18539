#include "base/float_format.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace kernspect {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64);

// Returns true if a truncated magnitude must be raised by one. `rest` is the part that was cut off, in units
// of 2^-64 of the last place.
bool rounds_away(Rounding rounding, bool is_negative, bool is_odd, uint64_t rest) {
  constexpr uint64_t kHalf = uint64_t{1} << 63;
  switch (rounding) {
    case Rounding::NearestEven: return rest > kHalf || (rest == kHalf && is_odd);
    case Rounding::NearestAway: return rest >= kHalf;
    case Rounding::Down: return rest != 0 && is_negative;
    case Rounding::Up: return rest != 0 && !is_negative;
    default: return false;
  }
}

}  // namespace

bool FloatFormat::underflows(long double value, Rounding rounding) const {
  // Twice a value that is just too small is normal, and so has the full precision.
  return (encode(2 * value, rounding) & nan()) < 2 * smallest_normal();
}

double decode_e8m0(uint8_t bits) {
  return bits == UINT8_MAX ? std::numeric_limits<double>::quiet_NaN() : std::ldexp(1.0, bits - 127);
}

uint8_t encode_e8m0(double value, bool rounds_up, bool stays_finite) {
  if (std::isnan(value)) return UINT8_MAX;
  const double size = std::clamp(std::abs(value), 0x1p-127, 0x1p128);
  const int exponent = std::ilogb(size);
  const int bits = exponent + 127 + (rounds_up && size != std::ldexp(1.0, exponent) ? 1 : 0);
  return static_cast<uint8_t>(std::min(bits, stays_finite ? UINT8_MAX - 1 : UINT8_MAX));
}

double FloatFormat::decode(uint64_t bits) const {
  const uint64_t magnitude = bits & nan();
  const double sign = (bits & sign_bit()) != 0 ? -1 : 1;
  if (has_infinity && magnitude == infinity()) return sign * std::numeric_limits<double>::infinity();
  if (magnitude > largest()) return std::copysign(std::numeric_limits<double>::quiet_NaN(), sign);
  const int bias = (1 << (exponent_bits - 1)) - 1;
  const int exponent = std::max(static_cast<int>(magnitude >> fraction_bits), 1);
  const uint64_t significand = magnitude - (static_cast<uint64_t>(exponent - 1) << fraction_bits);
  return sign * std::ldexp(static_cast<double>(significand), exponent - bias - fraction_bits);
}

uint64_t FloatFormat::encode(long double value, Rounding rounding) const {
  if (std::isnan(value)) return nan();
  const bool is_negative = std::signbit(value);
  const uint64_t sign = is_negative ? sign_bit() : 0;
  const uint64_t overflow = has_infinity ? infinity() : largest();
  if (std::isinf(value)) return sign | overflow;
  if (value == 0) return sign;

  int exponent = 0;
  const auto significand = static_cast<uint64_t>(std::frexp(std::fabs(value), &exponent) * 0x1p64L);
  const int biased = exponent - 1 + (1 << (exponent_bits - 1)) - 1;
  const int dropped = 63 - fraction_bits + std::max(1 - biased, 0);
  uint64_t bits = dropped < 64 ? significand >> dropped : 0;
  const uint64_t rest = dropped <= 64 ? significand << (64 - dropped) : 1;
  if (rounds_away(rounding, is_negative, (bits & 1) != 0, rest)) ++bits;

  // The leading bit, and any carry out of the fraction, land in the exponent.
  bits += static_cast<uint64_t>(std::clamp(biased - 1, 0, 1 << exponent_bits)) << fraction_bits;
  if (bits <= largest()) return sign | bits;
  return sign | (rounds_away(rounding, is_negative, true, UINT64_MAX) ? overflow : largest());
}

}  // namespace kernspect
