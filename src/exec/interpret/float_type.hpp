// How the values of a floating-point type sit in a register.
#pragma once

#include <cmath>

#include "exec/interpret/binder.hpp"

namespace kernspect::exec {

struct FloatType {
  FloatFormat format = kF32;
  uint32_t bits = 32;    // of one value
  uint32_t count = 1;    // of values in a register
  bool flushes = false;  // .ftz

  static FloatType of(Type type, bool flushes = false);

  uint64_t flush(uint64_t held) const {
    const bool is_subnormal = (held & format.nan()) >> format.fraction_bits == 0;
    return flushes && is_subnormal ? held & format.sign_bit() : held & low_bits(bits);
  }

  // Returns value `index` of the register.
  double decode(uint64_t held, uint32_t index = 0) const {
    const uint64_t own = flush(held >> (index * bits));
    if (bits == 64) return std::bit_cast<double>(own);
    return bits == 32 ? std::bit_cast<float>(static_cast<uint32_t>(own)) : format.decode(own);
  }

  // Requires: the host's rounding mode is to nearest, or the value needs no rounding.
  uint64_t encode(double value) const {
    if (bits == 64) return flush(std::bit_cast<uint64_t>(value));
    if (std::isnan(value)) return format.nan();
    return flush_result(
        bits == 32 ? std::bit_cast<uint32_t>(static_cast<float>(value)) : format.encode(value), value);
  }

  // Applies .ftz to a result. `rounded` is what `exact` encodes as. A result that was rounded up to the
  // smallest normal number may still be flushed.
  uint64_t flush_result(uint64_t rounded, long double exact,
                        Rounding rounding = Rounding::NearestEven) const {
    const bool may_have_rounded_up = flushes && (rounded & format.nan()) == format.smallest_normal();
    return may_have_rounded_up && format.underflows(exact, rounding) ? rounded & format.sign_bit()
                                                                     : flush(rounded);
  }
};

inline FloatType FloatType::of(Type type, bool flushes) {
  switch (type) {
    case Type::F16: return {kF16, 16, 1, flushes};
    case Type::F16x2: return {kF16, 16, 2, flushes};
    case Type::BF16: return {kBF16, 16, 1, flushes};
    case Type::BF16x2: return {kBF16, 16, 2, flushes};
    case Type::F32: return {kF32, 32, 1, flushes};
    case Type::F32x2: return {kF32, 32, 2, flushes};
    case Type::F64: return {kF64, 64, 1, flushes};
    case Type::E4M3: return {kE4M3, 8, 1, flushes};
    case Type::E4M3x2: return {kE4M3, 8, 2, flushes};
    case Type::E5M2: return {kE5M2, 8, 1, flushes};
    case Type::E5M2x2: return {kE5M2, 8, 2, flushes};
    case Type::E3M2x2: return {kE3M2, 8, 2, flushes};
    case Type::E2M3x2: return {kE2M3, 8, 2, flushes};
    case Type::E2M1x2: return {kE2M1, 4, 2, flushes};
    default: throw Unsupported{"one of its types is not supported"};
  }
}

// Which NaN an operation on doubles gives would depend on how it was compiled. So it is fixed here: the first
// source that is one, made quiet, or else the one that x86 and a GPU give for an invalid operation.
inline double with_first_nan(double result, double a, double b = 0, double c = 0) {
  constexpr uint64_t kQuiet = uint64_t{1} << 51;
  double nan = std::bit_cast<double>(uint64_t{0xfff8} << 48);
  nan = std::isnan(c) ? c : nan;
  nan = std::isnan(b) ? b : nan;
  nan = std::isnan(a) ? a : nan;
  return std::isnan(result) ? std::bit_cast<double>(std::bit_cast<uint64_t>(nan) | kQuiet) : result;
}

// Applies .sat, with which NaN and -0 become +0.
inline double saturate(double value) {
  return value > 0 ? std::min(value, 1.0) : 0.0;
}

// Applies .relu, with which a NaN stays a NaN.
inline double rectify(double value) {
  return value <= 0 ? 0.0 : value;
}

// Returns the minimum or the maximum. A NaN loses to a number, and -0 is below +0.
inline double extreme(double a, double b, bool is_max) {
  if (std::isnan(a) || std::isnan(b)) return std::isnan(a) ? b : a;
  const bool is_less = a == b ? std::signbit(a) : a < b;
  return is_less == is_max ? b : a;
}

}  // namespace kernspect::exec
