// One lane's integer, with the few operations in which integer_meaning.hpp is written.
//
// Its width is data, and not part of its type, as it is for the compiler's values. Where the form of an
// instruction is a constant, so is every width, and this becomes the plain C++ that one would have written.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

namespace kernspect::exec {

// T must be as wide as every value that is computed.
template <class T>
struct Scalar {
  static constexpr uint32_t kRoom = sizeof(T) * 8;

  Scalar(uint64_t held, uint32_t width)
      : value(static_cast<T>(held) & ~T{0} >> (kRoom - width)), bits(width) {}

  // A constant of the same width.
  Scalar integer(uint64_t number) const { return {number, bits}; }
  uint32_t width() const { return bits; }

  std::make_signed_t<T> with_sign() const {
    return static_cast<std::make_signed_t<T>>(value << (kRoom - bits)) >> (kRoom - bits);
  }

  friend Scalar operator+(Scalar a, Scalar b) { return a.integer(a.value + b.value); }
  friend Scalar operator-(Scalar a, Scalar b) { return a.integer(a.value - b.value); }
  friend Scalar operator*(Scalar a, Scalar b) { return a.integer(a.value * b.value); }
  friend Scalar operator&(Scalar a, Scalar b) { return a.integer(a.value & b.value); }
  friend Scalar operator|(Scalar a, Scalar b) { return a.integer(a.value | b.value); }
  friend Scalar operator^(Scalar a, Scalar b) { return a.integer(a.value ^ b.value); }
  friend Scalar operator~(Scalar a) { return a.integer(~a.value); }
  friend Scalar operator-(Scalar a) { return a.integer(T{0} - a.value); }

  // A comparison gives a value of one bit.
  friend Scalar is_equal(Scalar a, Scalar b) { return {a.value == b.value ? 1U : 0U, 1}; }
  friend Scalar is_less(Scalar a, Scalar b, bool is_signed) {
    return {(is_signed ? a.with_sign() < b.with_sign() : a.value < b.value) ? 1U : 0U, 1};
  }
  friend Scalar select(Scalar truth, Scalar a, Scalar b) {
    return a.integer(truth.value != 0 ? a.value : b.value);
  }

  friend Scalar resize(Scalar a, uint32_t to, bool is_signed = false) {
    return {is_signed ? static_cast<T>(a.with_sign()) : a.value, to};
  }

  // These require a count below the width.
  friend Scalar shift_left(Scalar a, Scalar count) { return a.integer(a.value << count.value); }
  friend Scalar shift_right(Scalar a, Scalar count, bool is_signed) {
    return a.integer(is_signed ? static_cast<T>(a.with_sign() >> count.value) : a.value >> count.value);
  }

  friend Scalar count_ones(Scalar a) { return a.integer(std::popcount(a.value)); }
  friend Scalar leading_zeros(Scalar a) { return a.integer(a.bits - std::bit_width(a.value)); }
  friend Scalar reverse_bits(Scalar a) {
    T reversed = 0;
    for (uint32_t i = 0; i < a.bits; ++i) reversed = reversed << 1 | (a.value >> i & 1);
    return a.integer(reversed);
  }

  // Divides without sign. Requires: `b` is not zero.
  friend Scalar quotient(Scalar a, Scalar b) { return a.integer(a.value / b.value); }

  // Returns the upper 64 bits of the unsigned product of two 64-bit values.
  friend Scalar upper_half(Scalar a, Scalar b) {
    return a.integer(static_cast<uint64_t>(static_cast<unsigned __int128>(a.value) * b.value >> 64));
  }

  T value;
  uint32_t bits;
};

}  // namespace kernspect::exec
