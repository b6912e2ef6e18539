// HIP's older type for the upper half of a float. Any C++17 compiler can use this.
//
// It becomes a float implicitly, so comparisons, streams and <cmath> need no overloads of their own.
#pragma once

#include "../kernspect/rounding.h"
#include "hip_runtime.h"

// NOLINTBEGIN(bugprone-macro-parentheses, readability-identifier-naming): the names are HIP's
#define KERNSPECT_ARITHMETIC(op, Type)                      \
  friend constexpr Type operator op(Type a, Type b) {       \
    return Type(float{a} op float{b});                      \
  }                                                         \
  friend constexpr Type& operator op##=(Type & a, Type b) { \
    return a = a op b;                                      \
  }
#define KERNSPECT_STEP(op, Type, step)              \
  friend constexpr Type& operator op(Type & a) {    \
    return a += Type(step);                         \
  }                                                 \
  friend constexpr Type operator op(Type& a, int) { \
    const Type before = a;                          \
    op a;                                           \
    return before;                                  \
  }

struct hip_bfloat16 {
  enum truncate_t { truncate };

  uint16_t data;

  hip_bfloat16() = default;
  constexpr explicit hip_bfloat16(float value)
      : data(kernspect_detail::encode<kernspect_detail::BfloatFormat>(value)) {}
  constexpr explicit hip_bfloat16(float value, truncate_t)
      : data(kernspect_detail::encode<kernspect_detail::BfloatFormat>(value,
                                                                      kernspect_detail::Rounding::ToZero)) {}

  static constexpr hip_bfloat16 round_to_bfloat16(float value) { return hip_bfloat16(value); }
  static constexpr hip_bfloat16 round_to_bfloat16(float value, truncate_t) {
    return hip_bfloat16(value, truncate);
  }

  constexpr hip_bfloat16& operator=(const float& value) { return *this = hip_bfloat16(value); }
  constexpr operator float() const { return kernspect_detail::decode<kernspect_detail::BfloatFormat>(data); }

  KERNSPECT_ARITHMETIC(+, hip_bfloat16)
  KERNSPECT_ARITHMETIC(-, hip_bfloat16)
  KERNSPECT_ARITHMETIC(*, hip_bfloat16)
  KERNSPECT_ARITHMETIC(/, hip_bfloat16)
  KERNSPECT_STEP(++, hip_bfloat16, 1)
  KERNSPECT_STEP(--, hip_bfloat16, -1)
  friend constexpr hip_bfloat16 operator+(hip_bfloat16 a) { return a; }
  friend constexpr hip_bfloat16 operator-(hip_bfloat16 a) {
    a.data ^= kernspect_detail::BfloatFormat::kSign;
    return a;
  }
};

#undef KERNSPECT_STEP
#undef KERNSPECT_ARITHMETIC
// NOLINTEND(bugprone-macro-parentheses, readability-identifier-naming)
