// The conversions that Clang calls for _Float16 and __bf16, which GCC 12's libgcc lacks for RISC-V.
// A 16-bit value travels in a float register, with the upper bits all ones.
#include <stdint.h>

namespace {

float boxed(uint32_t bits) {
  return __builtin_bit_cast(float, bits | 0xffff0000);
}

// Rounds to nearest, and ties to even.
uint32_t narrow(double value, int exponent_bits, int fraction_bits) {
  constexpr int kWideFraction = 52;
  constexpr int kWideBias = 1023;
  constexpr uint64_t kHiddenBit = uint64_t{1} << kWideFraction;
  const auto wide = __builtin_bit_cast(uint64_t, value);
  const auto sign = static_cast<uint32_t>(wide >> 63) << 15;
  const int wide_exponent = static_cast<int>(wide >> kWideFraction & 0x7ff) - kWideBias;
  const uint64_t significand = (wide & (kHiddenBit - 1)) | kHiddenBit;
  const uint32_t infinity = ((1U << exponent_bits) - 1) << fraction_bits;
  if (wide_exponent > kWideBias && significand != kHiddenBit)
    return sign | infinity | 1U << (fraction_bits - 1);

  const int exponent = wide_exponent + (1 << (exponent_bits - 1)) - 1;
  const int dropped = kWideFraction - fraction_bits + (exponent < 1 ? 1 - exponent : 0);
  if (dropped > kWideFraction + 1) return sign;
  const uint64_t below_half = (uint64_t{1} << (dropped - 1)) - 1;
  const auto rounded =
      static_cast<uint32_t>((significand + below_half + (significand >> dropped & 1)) >> dropped);
  // The hidden bit adds one to the exponent, and so does a carry out of the fraction.
  const uint32_t magnitude =
      (exponent < 1 ? 0 : static_cast<uint32_t>(exponent - 1) << fraction_bits) + rounded;
  return sign | (magnitude < infinity ? magnitude : infinity);
}

}  // namespace

extern "C" {

float __extendhfsf2(float half) {
  const auto bits = __builtin_bit_cast(uint32_t, half);
  const uint32_t sign = (bits & 0x8000) << 16;
  const uint32_t shifted = (bits & 0x7fff) << 13;
  if ((bits & 0x7c00) == 0x7c00) return __builtin_bit_cast(float, sign | 0x7f800000 | shifted);
  return __builtin_bit_cast(float, sign | shifted) * 0x1p112F;  // the difference of the two biases
}

float __truncsfhf2(float value) {
  return boxed(narrow(value, 5, 10));
}
float __truncdfhf2(double value) {
  return boxed(narrow(value, 5, 10));
}
float __truncsfbf2(float value) {
  return boxed(narrow(value, 8, 7));
}
float __truncdfbf2(double value) {
  return boxed(narrow(value, 8, 7));
}
}
