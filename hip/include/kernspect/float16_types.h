// A 16-bit float and a pair of them, with their conversions and operators.
//
// HIP gives its two formats the same interface under different names. So hip_fp16.h and hip_bf16.h each
// include this file and then float16_functions.h, with these macros set:
//
//   KERNSPECT_ONE, KERNSPECT_TWO            The names of the two types.
//   KERNSPECT_ONE_RAW, KERNSPECT_TWO_RAW    The structs that hold their bits.
//   KERNSPECT_FORMAT                        The format, from rounding.h.
//   KERNSPECT_NATIVE                        Clang's own type of that format.
//   KERNSPECT_NAME(before, after)           A function's name with the format's word in the middle.
//   KERNSPECT_HAS_CONVERSIONS               0 if the program asked for no implicit conversions.
//   KERNSPECT_HAS_OPERATORS                 0 if it asked for no operators.

// NOLINTBEGIN(bugprone-macro-parentheses, readability-identifier-naming): the names are HIP's
#define KERNSPECT_FROM_BITS(...) __builtin_bit_cast(KERNSPECT_ONE, static_cast<uint16_t>(__VA_ARGS__))
#define KERNSPECT_ROUNDED(...) KERNSPECT_FROM_BITS(kernspect_detail::encode<KERNSPECT_FORMAT>(__VA_ARGS__))
#define KERNSPECT_WIDENED(value) \
  kernspect_detail::decode<KERNSPECT_FORMAT>(__builtin_bit_cast(uint16_t, value))

// The operators are friends, so that they are found only where an operand already has one of these types.
#define KERNSPECT_ARITHMETIC(Type, op, ...)                    \
  friend KERNSPECT_ANYWHERE Type operator op(Type a, Type b) { \
    return __VA_ARGS__;                                        \
  }                                                            \
  KERNSPECT_ANYWHERE Type& operator op##=(Type b) {            \
    return *this = *this op b;                                 \
  }
#define KERNSPECT_COMPARISON(Type, op, ...)                    \
  friend KERNSPECT_ANYWHERE bool operator op(Type a, Type b) { \
    return __VA_ARGS__;                                        \
  }
#define KERNSPECT_STEP(Type, op, ...)        \
  KERNSPECT_ANYWHERE Type& operator op() {   \
    return *this = __VA_ARGS__;              \
  }                                          \
  KERNSPECT_ANYWHERE Type operator op(int) { \
    const Type before = *this;               \
    op(*this);                               \
    return before;                           \
  }

struct KERNSPECT_ONE {
  KERNSPECT_ONE() = default;
  constexpr KERNSPECT_ONE(const KERNSPECT_ONE_RAW& raw) : __x(raw.x) {}

  KERNSPECT_ANYWHERE operator KERNSPECT_ONE_RAW() const { return __builtin_bit_cast(KERNSPECT_ONE_RAW, __x); }
  KERNSPECT_ANYWHERE operator KERNSPECT_ONE_RAW() const volatile {
    const unsigned short bits = __x;
    return __builtin_bit_cast(KERNSPECT_ONE_RAW, bits);
  }

  // These are templates so that the implicit members stay, and the type can still be copied as bytes.
  template <class = void>
  KERNSPECT_ANYWHERE KERNSPECT_ONE(const volatile KERNSPECT_ONE& value) : __x(value.__x) {}
  template <class = void>
  KERNSPECT_ANYWHERE void operator=(KERNSPECT_ONE value) volatile {
    __x = value.__x;
  }

#if KERNSPECT_HAS_CONVERSIONS
  template <class Number, kernspect_detail::IfNumber<Number> = true>
  constexpr KERNSPECT_ONE(Number value) : __x(kernspect_detail::encode<KERNSPECT_FORMAT>(value)) {}

  template <class Number, kernspect_detail::IfNumber<Number> = true>
  constexpr operator Number() const {
    return kernspect_detail::from_float<Number>(kernspect_detail::decode<KERNSPECT_FORMAT>(__x));
  }
#endif

#if KERNSPECT_HAS_OPERATORS
  KERNSPECT_ARITHMETIC(KERNSPECT_ONE, +, KERNSPECT_ROUNDED(KERNSPECT_WIDENED(a) + KERNSPECT_WIDENED(b)))
  KERNSPECT_ARITHMETIC(KERNSPECT_ONE, -, KERNSPECT_ROUNDED(KERNSPECT_WIDENED(a) - KERNSPECT_WIDENED(b)))
  KERNSPECT_ARITHMETIC(KERNSPECT_ONE, *, KERNSPECT_ROUNDED(KERNSPECT_WIDENED(a) * KERNSPECT_WIDENED(b)))
  KERNSPECT_ARITHMETIC(KERNSPECT_ONE, /, KERNSPECT_ROUNDED(KERNSPECT_WIDENED(a) / KERNSPECT_WIDENED(b)))
  KERNSPECT_COMPARISON(KERNSPECT_ONE, ==, KERNSPECT_WIDENED(a) == KERNSPECT_WIDENED(b))
  KERNSPECT_COMPARISON(KERNSPECT_ONE, !=, KERNSPECT_WIDENED(a) != KERNSPECT_WIDENED(b))
  KERNSPECT_COMPARISON(KERNSPECT_ONE, <, KERNSPECT_WIDENED(a) < KERNSPECT_WIDENED(b))
  KERNSPECT_COMPARISON(KERNSPECT_ONE, <=, KERNSPECT_WIDENED(a) <= KERNSPECT_WIDENED(b))
  KERNSPECT_COMPARISON(KERNSPECT_ONE, >, KERNSPECT_WIDENED(a) > KERNSPECT_WIDENED(b))
  KERNSPECT_COMPARISON(KERNSPECT_ONE, >=, KERNSPECT_WIDENED(a) >= KERNSPECT_WIDENED(b))
  KERNSPECT_STEP(KERNSPECT_ONE, ++, *this + KERNSPECT_ROUNDED(1))
  KERNSPECT_STEP(KERNSPECT_ONE, --, *this - KERNSPECT_ROUNDED(1))
  KERNSPECT_ANYWHERE KERNSPECT_ONE operator+() const { return *this; }
  KERNSPECT_ANYWHERE KERNSPECT_ONE operator-() const {
    return KERNSPECT_FROM_BITS(__x ^ KERNSPECT_FORMAT::kSign);
  }
#endif

 protected:
  unsigned short __x;
};

struct alignas(4) KERNSPECT_TWO {
  KERNSPECT_ONE x, y;

  KERNSPECT_TWO() = default;
  constexpr KERNSPECT_TWO(const KERNSPECT_ONE& low, const KERNSPECT_ONE& high) : x(low), y(high) {}
  KERNSPECT_ANYWHERE KERNSPECT_TWO(const KERNSPECT_TWO_RAW& raw)
      : x(KERNSPECT_FROM_BITS(raw.x)), y(KERNSPECT_FROM_BITS(raw.y)) {}

  KERNSPECT_ANYWHERE operator KERNSPECT_TWO_RAW() const {
    return __builtin_bit_cast(KERNSPECT_TWO_RAW, *this);
  }

#if KERNSPECT_HAS_OPERATORS
  KERNSPECT_ARITHMETIC(KERNSPECT_TWO, +, {a.x + b.x, a.y + b.y})
  KERNSPECT_ARITHMETIC(KERNSPECT_TWO, -, {a.x - b.x, a.y - b.y})
  KERNSPECT_ARITHMETIC(KERNSPECT_TWO, *, {(a.x * b.x), (a.y * b.y)})
  KERNSPECT_ARITHMETIC(KERNSPECT_TWO, /, {a.x / b.x, a.y / b.y})
  KERNSPECT_COMPARISON(KERNSPECT_TWO, ==, (a.x == b.x) && (a.y == b.y))
  KERNSPECT_COMPARISON(KERNSPECT_TWO, !=, (a.x != b.x) || (a.y != b.y))
  KERNSPECT_COMPARISON(KERNSPECT_TWO, <, (a.x < b.x) && (a.y < b.y))
  KERNSPECT_COMPARISON(KERNSPECT_TWO, <=, (a.x <= b.x) && (a.y <= b.y))
  KERNSPECT_COMPARISON(KERNSPECT_TWO, >, (a.x > b.x) && (a.y > b.y))
  KERNSPECT_COMPARISON(KERNSPECT_TWO, >=, (a.x >= b.x) && (a.y >= b.y))
  KERNSPECT_STEP(KERNSPECT_TWO, ++, {++x, ++y})
  KERNSPECT_STEP(KERNSPECT_TWO, --, {--x, --y})
  KERNSPECT_ANYWHERE KERNSPECT_TWO operator+() const { return *this; }
  KERNSPECT_ANYWHERE KERNSPECT_TWO operator-() const { return {-x, -y}; }
#endif
};

#undef KERNSPECT_STEP
#undef KERNSPECT_COMPARISON
#undef KERNSPECT_ARITHMETIC
// NOLINTEND(bugprone-macro-parentheses, readability-identifier-naming)
