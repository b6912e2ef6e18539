// Conversions between floats and integers of every size, in each of IEEE 754's four rounding modes.
//
// Neither Vortex nor every host has instructions for 16-bit floats, and the rounding mode of Vortex belongs
// to a whole warp. So rounding is done here in integers, which gives the same bits on the host and on the
// device. A number is first taken apart into a sign, an exponent and a significand whose leading one is the
// top bit of its word. The format keeps the upper bits of that word, and the rest decide whether to add one:
//
//   2051 = 1000 0000 001|1 0000 ...    A half keeps 11 bits. The rest is exactly one half of the last bit,
//                                      so the nearest mode goes to the even neighbour, which is 2052.
#pragma once

#include <stdint.h>

#include <limits>
#include <type_traits>

#ifdef __HIP__
#define KERNSPECT_ANYWHERE __attribute__((host, device)) inline
#else
#define KERNSPECT_ANYWHERE inline
#endif

// Calls `DEFINE` for each mode, with the ending that HIP's names have for that mode.
#define KERNSPECT_EACH_ROUNDING(DEFINE, ...)                    \
  DEFINE(_rn, kernspect_detail::Rounding::Nearest, __VA_ARGS__) \
  DEFINE(_rz, kernspect_detail::Rounding::ToZero, __VA_ARGS__)  \
  DEFINE(_ru, kernspect_detail::Rounding::Up, __VA_ARGS__)      \
  DEFINE(_rd, kernspect_detail::Rounding::Down, __VA_ARGS__)

namespace kernspect_detail {

enum class Rounding { Nearest, ToZero, Up, Down };

template <class Word, int FractionBits>
struct FloatFormat {
  using Bits = Word;
  static constexpr int kWidth = 8 * sizeof(Word);
  static constexpr int kFraction = FractionBits;
  static constexpr int kBias = (1 << (kWidth - kFraction - 2)) - 1;
  static constexpr Word kSign = Word{1} << (kWidth - 1);
  static constexpr Word kInfinity = Word{2 * kBias + 1} << kFraction;
};

using HalfFormat = FloatFormat<uint16_t, 10>;
using BfloatFormat = FloatFormat<uint16_t, 7>;
template <class Real>
using FormatOf = std::conditional_t<sizeof(Real) == 4, FloatFormat<uint32_t, 23>, FloatFormat<uint64_t, 52>>;

constexpr bool rounds_away_from_zero(Rounding mode, bool is_negative) {
  return mode == (is_negative ? Rounding::Down : Rounding::Up);
}

// Returns the bits of a rounded number. The top bit of `significand` stands for 2 to the power of `exponent`.
// Requires: that bit is set, unless the number is below the format's normal range.
template <class Format, class Word>
constexpr typename Format::Bits pack(bool is_negative, int exponent, Word significand, Rounding mode) {
  using Bits = typename Format::Bits;
  constexpr int kWidth = 8 * sizeof(Word);
  constexpr Word kOneHalf = Word{1} << (kWidth - 1);
  const Bits sign = is_negative ? Format::kSign : 0;
  const bool goes_away = rounds_away_from_zero(mode, is_negative);
  if (exponent > Format::kBias)
    return sign | (Format::kInfinity - (mode == Rounding::Nearest || goes_away ? 0 : 1));

  const int biased = exponent + Format::kBias;
  const int dropped = kWidth - 1 - Format::kFraction + (biased < 1 ? 1 - biased : 0);
  const Word kept = dropped < kWidth ? significand >> dropped : 0;
  const Word rest = dropped <= kWidth ? significand << (kWidth - dropped) : significand != 0;
  const bool adds_one = mode == Rounding::Nearest ? rest > kOneHalf - (kept & 1) : goes_away && rest != 0;
  // The leading one adds one to the exponent's field, and so does a carry out of the fraction.
  const auto field = static_cast<Word>(biased < 1 ? 0 : biased - 1);
  return sign | static_cast<Bits>((field << Format::kFraction) + kept + adds_one);
}

template <class Format, class Integer>
constexpr typename Format::Bits encode_integer(Integer value, Rounding mode) {
  using Word = std::conditional_t<sizeof(Integer) <= 4 && Format::kWidth <= 32, uint32_t, uint64_t>;
  if (value == 0) return 0;
  const bool is_negative = !(value > 0);
  const Word magnitude = is_negative ? Word{0} - static_cast<Word>(value) : static_cast<Word>(value);
  const int zeros =
      sizeof(Word) == 4 ? __builtin_clz(static_cast<uint32_t>(magnitude)) : __builtin_clzll(magnitude);
  return pack<Format, Word>(is_negative, int{8 * sizeof(Word)} - 1 - zeros, magnitude << zeros, mode);
}

// Requires: `Real` is wider than the format. A NaN becomes quiet, and keeps its sign and its upper bits.
template <class Format, class Real>
constexpr typename Format::Bits encode_real(Real value, Rounding mode) {
  using From = FormatOf<Real>;
  using Word = typename From::Bits;
  const auto bits = __builtin_bit_cast(Word, value);
  const bool is_negative = (bits & From::kSign) != 0;
  const auto field = static_cast<int>((bits & ~From::kSign) >> From::kFraction);
  const Word fraction = bits & ((Word{1} << From::kFraction) - 1);
  if (field > 2 * From::kBias) {
    const Word quiet = fraction != 0 ? Word{1} << (From::kFraction - 1) : 0;
    return static_cast<typename Format::Bits>((is_negative ? Format::kSign : 0) | Format::kInfinity |
                                              (fraction | quiet) >> (From::kFraction - Format::kFraction));
  }
  const Word significand = fraction << (From::kWidth - 1 - From::kFraction) | (field != 0 ? From::kSign : 0);
  return pack<Format>(is_negative, (field != 0 ? field : 1) - From::kBias, significand, mode);
}

// Returns the bits that any number has in a format that is narrower than its own.
template <class Format, class Number>
constexpr typename Format::Bits encode(Number value, Rounding mode = Rounding::Nearest) {
  if constexpr (std::is_integral_v<Number>) {
    return encode_integer<Format>(value, mode);
  } else if constexpr (sizeof(Number) <= sizeof(float)) {
    return encode_real<Format>(static_cast<float>(value), mode);
  } else {
    return encode_real<Format>(static_cast<double>(value), mode);
  }
}

// Returns the value of a 16-bit float, which a float always holds exactly.
template <class Format>
constexpr float decode(uint16_t bits) {
  if constexpr (std::is_same_v<Format, BfloatFormat>) return __builtin_bit_cast(float, uint32_t{bits} << 16);
  constexpr uint32_t kBiasDifference = uint32_t{127 - 15} << 23;
  const uint32_t magnitude = bits & 0x7fffU;
  uint32_t wide = (magnitude << 13) + (magnitude >= Format::kInfinity ? 2 : 1) * kBiasDifference;
  if (magnitude < 0x400) wide = __builtin_bit_cast(uint32_t, static_cast<float>(magnitude) * 0x1p-24F);
  return __builtin_bit_cast(float, wide | (bits & 0x8000U) << 16);
}

KERNSPECT_ANYWHERE float to_whole(float x, Rounding mode) {
  if (mode == Rounding::Up) return __builtin_ceilf(x);
  if (mode == Rounding::Down) return __builtin_floorf(x);
  return mode == Rounding::Nearest ? __builtin_rintf(x) : x;
}

KERNSPECT_ANYWHERE double to_whole(double x, Rounding mode) {
  if (mode == Rounding::Up) return __builtin_ceil(x);
  if (mode == Rounding::Down) return __builtin_floor(x);
  return mode == Rounding::Nearest ? __builtin_rint(x) : x;
}

// Drops the fraction. As on a GPU, a value out of range gives the nearest integer, and a NaN gives 0.
template <class Integer, class Real>
constexpr Integer saturate(Real x) {
  using Limits = std::numeric_limits<Integer>;
  if (x >= static_cast<Real>(Limits::max())) return Limits::max();
  if (x <= static_cast<Real>(Limits::min())) return Limits::min();
  return __builtin_isnan(x) ? 0 : static_cast<Integer>(x);
}

// Converts between the language's own types, where one is a float or a double and the conversion may round.
template <class To, class From>
KERNSPECT_ANYWHERE To convert(From value, Rounding mode) {
  if constexpr (std::is_integral_v<To>) {
    return saturate<To>(to_whole(value, mode));
  } else {
    if (mode == Rounding::Nearest) return static_cast<To>(value);
    return __builtin_bit_cast(To, encode<FormatOf<To>>(value, mode));
  }
}

// Returns what rounding took from `a + b`, which is exact unless the sum overflows. This is Knuth's two-sum.
template <class Real>
KERNSPECT_ANYWHERE Real error_of_sum(Real a, Real b) {
#ifdef __clang__
#pragma clang fp reassociate(off)
#endif
  const Real sum = a + b;
  const Real from_b = sum - a;
  return (a - (sum - from_b)) + (b - from_b);
}

}  // namespace kernspect_detail
