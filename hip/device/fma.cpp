// RV32 has no instructions for `double`, and the C library's fma() then rounds twice.
#include <stdint.h>

#if __riscv_flen < 64

// A long double has 113 bits, so the product is exact. An inexact sum is made odd, which keeps the second
// rounding, to 53 bits, from going the wrong way.
extern "C" double fma(double a, double b, double c) {
  const long double product = static_cast<long double>(a) * b;
  const long double sum = product + c;
  const long double from_c = sum - product;
  const long double error = (product - (sum - from_c)) + (c - from_c);
  struct Halves {
    uint64_t low, high;
  } bits = __builtin_bit_cast(Halves, sum);
  const bool is_inexact = error < 0 || error > 0;  // and not a NaN
  if (is_inexact && (error < 0) != (sum < 0) && bits.low-- == 0) --bits.high;
  if (is_inexact) bits.low |= 1;
  return static_cast<double>(__builtin_bit_cast(long double, bits));
}

#endif
