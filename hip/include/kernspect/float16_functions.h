// The functions of one 16-bit format. This file follows float16_types.h, which describes its macros, and it
// undefines them at its end.

// NOLINTBEGIN(bugprone-macro-parentheses, readability-identifier-naming): the names are HIP's

// Conversions to and from numbers, such as __float2half_ru and __half2int_rn.

KERNSPECT_ANYWHERE float KERNSPECT_NAME(__, 2float)(KERNSPECT_ONE a) {
  return KERNSPECT_WIDENED(a);
}
KERNSPECT_ANYWHERE KERNSPECT_ONE KERNSPECT_NAME(__float2, )(float a) {
  return KERNSPECT_ROUNDED(a);
}
KERNSPECT_ANYWHERE KERNSPECT_ONE KERNSPECT_NAME(__double2, )(double a) {
  return KERNSPECT_ROUNDED(a);
}

#define KERNSPECT_FROM(ending, mode, word, Number)                                 \
  KERNSPECT_ANYWHERE KERNSPECT_ONE KERNSPECT_NAME(__##word##2, ending)(Number a) { \
    return KERNSPECT_ROUNDED(a, mode);                                             \
  }
#define KERNSPECT_FROM_AND_TO(ending, mode, word, Integer)                          \
  KERNSPECT_FROM(ending, mode, word, Integer)                                       \
  KERNSPECT_ANYWHERE Integer KERNSPECT_NAME(__, 2##word##ending)(KERNSPECT_ONE a) { \
    return kernspect_detail::convert<Integer>(KERNSPECT_WIDENED(a), mode);          \
  }
KERNSPECT_EACH_ROUNDING(KERNSPECT_FROM, float, float)
KERNSPECT_EACH_ROUNDING(KERNSPECT_FROM_AND_TO, short, short)
KERNSPECT_EACH_ROUNDING(KERNSPECT_FROM_AND_TO, ushort, unsigned short)
KERNSPECT_EACH_ROUNDING(KERNSPECT_FROM_AND_TO, int, int)
KERNSPECT_EACH_ROUNDING(KERNSPECT_FROM_AND_TO, uint, unsigned)
KERNSPECT_EACH_ROUNDING(KERNSPECT_FROM_AND_TO, ll, long long)
KERNSPECT_EACH_ROUNDING(KERNSPECT_FROM_AND_TO, ull, unsigned long long)
#undef KERNSPECT_FROM_AND_TO
#undef KERNSPECT_FROM

KERNSPECT_ANYWHERE short KERNSPECT_NAME(__, _as_short)(KERNSPECT_ONE a) {
  return __builtin_bit_cast(short, a);
}
KERNSPECT_ANYWHERE unsigned short KERNSPECT_NAME(__, _as_ushort)(KERNSPECT_ONE a) {
  return __builtin_bit_cast(unsigned short, a);
}
KERNSPECT_ANYWHERE KERNSPECT_ONE KERNSPECT_NAME(__short_as_, )(short bits) {
  return KERNSPECT_FROM_BITS(bits);
}
KERNSPECT_ANYWHERE KERNSPECT_ONE KERNSPECT_NAME(__ushort_as_, )(unsigned short bits) {
  return KERNSPECT_FROM_BITS(bits);
}

// Making pairs, and taking them apart.

KERNSPECT_ANYWHERE KERNSPECT_TWO KERNSPECT_NAME(make_, 2)(KERNSPECT_ONE low, KERNSPECT_ONE high) {
  return {low, high};
}
KERNSPECT_ANYWHERE KERNSPECT_TWO KERNSPECT_NAME(__halves2, 2)(KERNSPECT_ONE low, KERNSPECT_ONE high) {
  return {low, high};
}
KERNSPECT_ANYWHERE KERNSPECT_TWO KERNSPECT_NAME(__floats2, 2_rn)(float low, float high) {
  return {KERNSPECT_ROUNDED(low), KERNSPECT_ROUNDED(high)};
}
KERNSPECT_ANYWHERE KERNSPECT_TWO KERNSPECT_NAME(__float2, 2_rn)(float a) {
  return {KERNSPECT_ROUNDED(a), KERNSPECT_ROUNDED(a)};
}
KERNSPECT_ANYWHERE KERNSPECT_TWO KERNSPECT_NAME(__float22, 2_rn)(float2 a) {
  return {KERNSPECT_ROUNDED(a.x), KERNSPECT_ROUNDED(a.y)};
}
KERNSPECT_ANYWHERE float2 KERNSPECT_NAME(__, 22float2)(KERNSPECT_TWO a) {
  return {KERNSPECT_WIDENED(a.x), KERNSPECT_WIDENED(a.y)};
}
KERNSPECT_ANYWHERE KERNSPECT_TWO __lowhigh2highlow(KERNSPECT_TWO a) {
  return {a.y, a.x};
}

#define KERNSPECT_PART(word, part)                                                                     \
  KERNSPECT_ANYWHERE float __##word##2float(KERNSPECT_TWO a) {                                         \
    return KERNSPECT_WIDENED(a.part);                                                                  \
  }                                                                                                    \
  KERNSPECT_ANYWHERE KERNSPECT_ONE KERNSPECT_NAME(__##word##2, )(KERNSPECT_TWO a) {                    \
    return a.part;                                                                                     \
  }                                                                                                    \
  KERNSPECT_ANYWHERE KERNSPECT_TWO KERNSPECT_NAME(__##word##2, 2)(KERNSPECT_TWO a) {                   \
    return {a.part, a.part};                                                                           \
  }                                                                                                    \
  KERNSPECT_ANYWHERE KERNSPECT_TWO KERNSPECT_NAME(__##word##s2, 2)(KERNSPECT_TWO a, KERNSPECT_TWO b) { \
    return {a.part, b.part};                                                                           \
  }
KERNSPECT_PART(low, x)
KERNSPECT_PART(high, y)
#undef KERNSPECT_PART

// Arithmetic. Each macro defines a function of single values, and one that applies it to both halves of
// pairs. In `result`, the operands are `a`, `b` and `c`, and their values as floats are `x`, `y` and `z`.

#define KERNSPECT_UNARY(one, two, result)                  \
  KERNSPECT_ANYWHERE KERNSPECT_ONE one(KERNSPECT_ONE a) {  \
    [[maybe_unused]] const float x = KERNSPECT_WIDENED(a); \
    return result;                                         \
  }                                                        \
  KERNSPECT_ANYWHERE KERNSPECT_TWO two(KERNSPECT_TWO a) {  \
    return {one(a.x), one(a.y)};                           \
  }
#define KERNSPECT_BINARY(one, two, result)                                 \
  KERNSPECT_ANYWHERE KERNSPECT_ONE one(KERNSPECT_ONE a, KERNSPECT_ONE b) { \
    const float x = KERNSPECT_WIDENED(a), y = KERNSPECT_WIDENED(b);        \
    return result;                                                         \
  }                                                                        \
  KERNSPECT_ANYWHERE KERNSPECT_TWO two(KERNSPECT_TWO a, KERNSPECT_TWO b) { \
    return {one(a.x, b.x), one(a.y, b.y)};                                 \
  }
#define KERNSPECT_TERNARY(one, two, result)                                                   \
  KERNSPECT_ANYWHERE KERNSPECT_ONE one(KERNSPECT_ONE a, KERNSPECT_ONE b, KERNSPECT_ONE c) {   \
    const float x = KERNSPECT_WIDENED(a), y = KERNSPECT_WIDENED(b), z = KERNSPECT_WIDENED(c); \
    return result;                                                                            \
  }                                                                                           \
  KERNSPECT_ANYWHERE KERNSPECT_TWO two(KERNSPECT_TWO a, KERNSPECT_TWO b, KERNSPECT_TWO c) {   \
    return {one(a.x, b.x, c.x), one(a.y, b.y, c.y)};                                          \
  }
#define KERNSPECT_FUSED KERNSPECT_FROM_BITS(kernspect_detail::fused_multiply_add<KERNSPECT_FORMAT>(x, y, z))
#define KERNSPECT_CLAMPED(value) KERNSPECT_ROUNDED(kernspect_detail::clamp_to_unit(value))

KERNSPECT_UNARY(__habs, __habs2, KERNSPECT_FROM_BITS(__builtin_bit_cast(uint16_t, a) & 0x7fff))
KERNSPECT_UNARY(__hneg, __hneg2, KERNSPECT_FROM_BITS(__builtin_bit_cast(uint16_t, a) ^ 0x8000))
KERNSPECT_BINARY(__hadd, __hadd2, KERNSPECT_ROUNDED(x + y))
KERNSPECT_BINARY(__hsub, __hsub2, KERNSPECT_ROUNDED(x - y))
KERNSPECT_BINARY(__hmul, __hmul2, KERNSPECT_ROUNDED((x) * (y)))
KERNSPECT_BINARY(__hdiv, __h2div, KERNSPECT_ROUNDED(x / y))
KERNSPECT_BINARY(__hadd_rn, __hadd2_rn, KERNSPECT_ROUNDED(x + y))
KERNSPECT_BINARY(__hsub_rn, __hsub2_rn, KERNSPECT_ROUNDED(x - y))
KERNSPECT_BINARY(__hmul_rn, __hmul2_rn, KERNSPECT_ROUNDED((x) * (y)))
KERNSPECT_BINARY(__hadd_sat, __hadd2_sat, KERNSPECT_CLAMPED(x + y))
KERNSPECT_BINARY(__hsub_sat, __hsub2_sat, KERNSPECT_CLAMPED(x - y))
KERNSPECT_BINARY(__hmul_sat, __hmul2_sat, KERNSPECT_CLAMPED((x) * (y)))
KERNSPECT_TERNARY(__hfma, __hfma2, KERNSPECT_FUSED)
KERNSPECT_TERNARY(__hfma_sat, __hfma2_sat, KERNSPECT_CLAMPED(KERNSPECT_WIDENED(KERNSPECT_FUSED)))

// ROCm has had these for some types and releases only, so many programs define them. As templates, they give
// way to such a definition.
#pragma push_macro("KERNSPECT_ANYWHERE")
#undef KERNSPECT_ANYWHERE
#define KERNSPECT_ANYWHERE \
  template <class = void>  \
  __host__ __device__
KERNSPECT_BINARY(__hmin, __hmin2, KERNSPECT_ROUNDED(kernspect_detail::least(x, y)))
KERNSPECT_BINARY(__hmax, __hmax2, KERNSPECT_ROUNDED(kernspect_detail::greatest(x, y)))
KERNSPECT_BINARY(__hmin_nan, __hmin2_nan,
                 __builtin_isunordered(x, y) ? KERNSPECT_FROM_BITS(0x7fff) : __hmin(a, b))
KERNSPECT_BINARY(__hmax_nan, __hmax2_nan,
                 __builtin_isunordered(x, y) ? KERNSPECT_FROM_BITS(0x7fff) : __hmax(a, b))
#pragma pop_macro("KERNSPECT_ANYWHERE")

// Mathematics. Doubles are slow on RV32, so they are used only where the result in floats is near a tie.

#define KERNSPECT_MATH(name, of_float, of_double)                                         \
  KERNSPECT_UNARY(h##name, h2##name,                                                      \
                  KERNSPECT_FROM_BITS(kernspect_detail::round_estimate<KERNSPECT_FORMAT>( \
                      of_float, [x] { return of_double; })))
KERNSPECT_MATH(sin, __builtin_sinf(x), __builtin_sin(x))
KERNSPECT_MATH(cos, __builtin_cosf(x), __builtin_cos(x))
KERNSPECT_MATH(tanh, __builtin_tanhf(x), __builtin_tanh(x))
KERNSPECT_MATH(exp, __builtin_expf(x), __builtin_exp(x))
KERNSPECT_MATH(exp2, __builtin_exp2f(x), __builtin_exp2(x))
KERNSPECT_MATH(exp10, __builtin_powf(10, x), __builtin_pow(10, x))
KERNSPECT_MATH(log, __builtin_logf(x), __builtin_log(x))
KERNSPECT_MATH(log2, __builtin_log2f(x), __builtin_log2(x))
KERNSPECT_MATH(log10, __builtin_log10f(x), __builtin_log10(x))
KERNSPECT_UNARY(hsqrt, h2sqrt, KERNSPECT_ROUNDED(__builtin_sqrtf(x)))
KERNSPECT_UNARY(hrsqrt, h2rsqrt, KERNSPECT_ROUNDED(1 / __builtin_sqrtf(x)))
KERNSPECT_UNARY(hrcp, h2rcp, KERNSPECT_ROUNDED(1 / x))
KERNSPECT_UNARY(hceil, h2ceil, KERNSPECT_ROUNDED(__builtin_ceilf(x)))
KERNSPECT_UNARY(hfloor, h2floor, KERNSPECT_ROUNDED(__builtin_floorf(x)))
KERNSPECT_UNARY(htrunc, h2trunc, KERNSPECT_ROUNDED(__builtin_truncf(x)))
KERNSPECT_UNARY(hrint, h2rint, KERNSPECT_ROUNDED(__builtin_rintf(x)))

#undef KERNSPECT_MATH
#undef KERNSPECT_CLAMPED
#undef KERNSPECT_FUSED
#undef KERNSPECT_TERNARY
#undef KERNSPECT_BINARY
#undef KERNSPECT_UNARY

// Comparisons. __hlt takes single values, __hlt2 gives 1 or 0 in each half, and __hblt2 asks both halves.
// A NaN makes a comparison false, unless its name ends in "u", for "unordered".

#define KERNSPECT_COMPARISON(name, result)                                               \
  KERNSPECT_ANYWHERE bool __h##name(KERNSPECT_ONE a, KERNSPECT_ONE b) {                  \
    const float x = KERNSPECT_WIDENED(a), y = KERNSPECT_WIDENED(b);                      \
    return result;                                                                       \
  }                                                                                      \
  KERNSPECT_ANYWHERE KERNSPECT_TWO __h##name##2(KERNSPECT_TWO a, KERNSPECT_TWO b) {      \
    return {KERNSPECT_TRUTH(__h##name(a.x, b.x)), KERNSPECT_TRUTH(__h##name(a.y, b.y))}; \
  }                                                                                      \
  KERNSPECT_ANYWHERE bool __hb##name##2(KERNSPECT_TWO a, KERNSPECT_TWO b) {              \
    return __h##name(a.x, b.x) && __h##name(a.y, b.y);                                   \
  }
#define KERNSPECT_TRUTH(holds) KERNSPECT_FROM_BITS(holds ? kernspect_detail::encode<KERNSPECT_FORMAT>(1) : 0)
KERNSPECT_COMPARISON(eq, x == y)
KERNSPECT_COMPARISON(ne, __builtin_islessgreater(x, y))
KERNSPECT_COMPARISON(lt, x < y)
KERNSPECT_COMPARISON(le, x <= y)
KERNSPECT_COMPARISON(gt, x > y)
KERNSPECT_COMPARISON(ge, x >= y)
KERNSPECT_COMPARISON(equ, !__builtin_islessgreater(x, y))
KERNSPECT_COMPARISON(neu, x != y)
KERNSPECT_COMPARISON(ltu, !(x >= y))
KERNSPECT_COMPARISON(leu, !(x > y))
KERNSPECT_COMPARISON(gtu, !(x <= y))
KERNSPECT_COMPARISON(geu, !(x < y))

KERNSPECT_ANYWHERE bool __hisnan(KERNSPECT_ONE a) {
  return (__builtin_bit_cast(uint16_t, a) & 0x7fff) > KERNSPECT_FORMAT::kInfinity;
}
KERNSPECT_ANYWHERE bool __hisinf(KERNSPECT_ONE a) {
  return (__builtin_bit_cast(uint16_t, a) & 0x7fff) == KERNSPECT_FORMAT::kInfinity;
}
KERNSPECT_ANYWHERE KERNSPECT_TWO __hisnan2(KERNSPECT_TWO a) {
  return {KERNSPECT_TRUTH(__hisnan(a.x)), KERNSPECT_TRUTH(__hisnan(a.y))};
}
KERNSPECT_ANYWHERE KERNSPECT_TWO __hisinf2(KERNSPECT_TWO a) {
  return {KERNSPECT_TRUTH(__hisinf(a.x)), KERNSPECT_TRUTH(__hisinf(a.y))};
}
#undef KERNSPECT_TRUTH
#undef KERNSPECT_COMPARISON

#ifdef __HIP__
// Atomic sums, which are templates so that a program may define its own. Each half of a pair is added
// atomically by itself.
#define KERNSPECT_ATOMIC_ADD(name)                                                                         \
  template <class = void>                                                                                  \
  __device__ KERNSPECT_ONE name(KERNSPECT_ONE* address, KERNSPECT_ONE value) {                             \
    return __builtin_bit_cast(                                                                             \
        KERNSPECT_ONE, __atomic_fetch_add(reinterpret_cast<KERNSPECT_NATIVE*>(address),                    \
                                          __builtin_bit_cast(KERNSPECT_NATIVE, value), __ATOMIC_RELAXED)); \
  }                                                                                                        \
  template <class = void>                                                                                  \
  __device__ KERNSPECT_TWO name(KERNSPECT_TWO* address, KERNSPECT_TWO value) {                             \
    return {name<>(&address->x, value.x), name<>(&address->y, value.y)};                                   \
  }
KERNSPECT_ATOMIC_ADD(atomicAdd)
KERNSPECT_ATOMIC_ADD(unsafeAtomicAdd)
#undef KERNSPECT_ATOMIC_ADD
#endif
// NOLINTEND(bugprone-macro-parentheses, readability-identifier-naming)

#undef KERNSPECT_WIDENED
#undef KERNSPECT_ROUNDED
#undef KERNSPECT_FROM_BITS
#undef KERNSPECT_HAS_OPERATORS
#undef KERNSPECT_HAS_CONVERSIONS
#undef KERNSPECT_NAME
#undef KERNSPECT_NATIVE
#undef KERNSPECT_FORMAT
#undef KERNSPECT_TWO_RAW
#undef KERNSPECT_ONE_RAW
#undef KERNSPECT_TWO
#undef KERNSPECT_ONE
