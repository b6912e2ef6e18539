// RV32 has no instructions for `double`, so the C library rounds one to a whole number in two words of 32
// bits. Debian's picolibc 1.8 gets that wrong for values above 2^21: ceil(2615400.75) is 2615403. These take
// its place.
#include <stdint.h>

#if __riscv_flen < 64

extern "C" {

double trunc(double x) {
  constexpr int kFractionBits = 52;
  const auto bits = __builtin_bit_cast(uint64_t, x);
  const int exponent = static_cast<int>(bits >> kFractionBits & 0x7ff) - 1023;
  if (exponent >= kFractionBits) return x;
  const int dropped = exponent < 0 ? 63 : kFractionBits - exponent;
  return __builtin_bit_cast(double, bits >> dropped << dropped);
}

double floor(double x) {
  const double whole = trunc(x);
  return whole > x ? whole - 1 : whole;
}

double ceil(double x) {
  return -floor(-x);
}

long long llround(double x) {
  return static_cast<long long>(__builtin_round(x));
}
}

#endif
