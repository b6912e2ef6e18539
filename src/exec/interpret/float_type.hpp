// How the values of a floating-point type sit in a register.
#pragma once

#include <cmath>

#include "exec/interpret/instructions.hpp"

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

  // Value `index` of the register.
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

  // `rounded` is what `exact` encodes as.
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
    default: throw Unsupported{"one of its types is not supported"};
  }
}

// In a conversion, .ftz concerns only f32 values, and ptxas drops it where the result is f16. `index` is 0
// for the result and 1 for the source.
inline bool conversion_flushes(const Instruction& instruction, size_t index) {
  return instruction.has(Modifier::Ftz) && instruction.types[index] == Type::F32 &&
         instruction.types[0] != Type::F16;
}

// .sat: NaN and -0 become +0.
inline double saturate(double value) {
  return value > 0 ? std::min(value, 1.0) : 0.0;
}

// .relu: NaN stays.
inline double rectify(double value) {
  return value <= 0 ? 0.0 : value;
}

// A NaN loses to a number, and -0 is below +0.
inline double extreme(double a, double b, bool is_max) {
  if (std::isnan(a) || std::isnan(b)) return std::isnan(a) ? b : a;
  const bool is_less = a == b ? std::signbit(a) : a < b;
  return is_less == is_max ? b : a;
}

}  // namespace kernspect::exec
