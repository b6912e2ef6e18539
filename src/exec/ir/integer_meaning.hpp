// What each instruction on integers or bits computes. This is the only place that says so.
//
// It is written for any type of value that has the operations of scalar.hpp. With a Scalar it is the
// interpreter's loops and the folding of constants. With the compiler's Value, each operation writes LLVM
// instead. So it has no branch on a value, only `select`, and it never leaves anything undefined.
#pragma once

#include <array>

#include "exec/ir/integer_form.hpp"

namespace kernspect::exec {

template <class V>
struct IntegerResults {
  V first;
  std::optional<V> second = {};  // a carry or a predicate
};

// `Sources` is a function that gives the low bits of a source, as `sources(index, bits)`.
template <class V, class Sources>
class IntegerMeaning {
 public:
  IntegerMeaning(const IntegerForm& form, const Sources& sources)
      : form_(form), sources_(sources), bits_(form.type.bits), is_signed_(form.type.is_signed) {}

  IntegerResults<V> compute() const {
    if (form_.takes_carry || form_.gives_carry) return with_carry();
    if (form_.opcode == Opcode::Lop3) return look_up();
    return {one_result()};
  }

 private:
  V source(size_t index) const { return sources_(index, bits_); }
  V word(size_t index) const { return sources_(index, 32); }

  V one_result() const {
    using enum Opcode;
    switch (form_.opcode) {
      case Mul:
      case Mul24: return product();
      case Mad:
      case Mad24: return multiply_and_add();
      case Div:
      case Rem: return divide();
      case Sad: return distance(source(0), source(1)) + source(2);
      case Dp2a:
      case Dp4a: return dot_product();
      case Cvt: return convert();
      case And: return source(0) & source(1);
      case Or: return source(0) | source(1);
      case Xor: return source(0) ^ source(1);
      case Not: return ~source(0);
      case Cnot: return resize(is_zero(source(0)), bits_);
      case Shl: return shifted_left(source(0), word(1));
      case Shr: return shifted_right(source(0), word(1), is_signed_);
      case Shf: return funnel_shift();
      case Popc: return resize(count_ones(source(0)), 32);
      case Clz: return resize(leading_zeros(source(0)), 32);
      case Brev: return reverse_bits(source(0));
      case Bfind: return find_highest();
      case Fns: return find_nth_set();
      case Bfe: return extract_field(source(0), field_operand(1), field_operand(2));
      case Szext: return extract_field(source(0), word(1).integer(0), count(1));
      case Bfi: return insert_field();
      case Bmsk: return shifted_left(low_mask(word(0), count(1)), count(0));
      case Prmt: return permute();
      default: return each_part();
    }
  }

  static V is_zero(const V& a) { return is_equal(a, a.integer(0)); }
  static V is_negative(const V& a) { return is_less(a, a.integer(0), true); }
  static V magnitude(const V& a) { return select(is_negative(a), -a, a); }
  static V up(const V& a, uint32_t count) { return count == 0 ? a : shift_left(a, a.integer(count)); }
  static V down(const V& a, uint32_t count, bool is_signed = false) {
    return count == 0 ? a : shift_right(a, a.integer(count), is_signed);
  }

  // The `length` bits from `position` on, extended to the width of `a`.
  static V field(const V& a, uint32_t position, uint32_t length, bool is_signed) {
    return down(up(a, a.width() - position - length), a.width() - length, is_signed);
  }

  // PTX's shifts go on filling from the value's width on, where those of C++ and LLVM are undefined.
  static V fits(const V& a, const V& count) { return is_less(count, count.integer(a.width()), false); }
  static V limited(const V& a, const V& count) {
    return resize(select(fits(a, count), count, count.integer(a.width() - 1)), a.width());
  }
  static V shifted_left(const V& a, const V& count) {
    return select(fits(a, count), shift_left(a, limited(a, count)), a.integer(0));
  }
  static V shifted_right(const V& a, const V& count, bool is_signed) {
    const V shifted = shift_right(a, limited(a, count), is_signed);
    return is_signed ? shifted : select(fits(a, count), shifted, a.integer(0));
  }
  static V low_mask(const V& like, const V& length) {
    return ~shifted_left(like.integer(UINT64_MAX), length);
  }

  // Clamps a value of the type `from` to the range of `to`.
  static V saturate(V a, IntegerType from, IntegerType to) {
    const V lowest = a.integer(static_cast<uint64_t>(to.lowest()));
    const V highest = a.integer(static_cast<uint64_t>(to.highest()));
    if (to.lowest() > from.lowest()) a = select(is_less(a, lowest, from.is_signed), lowest, a);
    return to.highest() < from.highest() ? select(is_less(highest, a, from.is_signed), highest, a) : a;
  }

  V distance(const V& a, const V& b) const { return select(is_less(a, b, is_signed_), b - a, a - b); }

  V simple(const V& a, const V& b, bool is_signed) const {
    switch (form_.opcode) {
      case Opcode::Add: return a + b;
      case Opcode::Sub: return a - b;
      case Opcode::Min: return select(is_less(a, b, is_signed), a, b);
      case Opcode::Max: return select(is_less(a, b, is_signed), b, a);
      case Opcode::Neg: return -a;
      default: return is_signed ? magnitude(a) : a;
    }
  }

  // A packed type holds several values. Each is computed apart, and so widely that nothing overflows.
  V each_part() const {
    const V a = source(0);
    const V b = form_.opcode == Opcode::Neg || form_.opcode == Opcode::Abs ? a : source(1);
    if (form_.packed_bits == 0 && !form_.saturates && !form_.rectifies) return simple(a, b, is_signed_);
    const IntegerType part{form_.packed_bits != 0 ? form_.packed_bits : bits_, is_signed_};
    const IntegerType wide{part.bits < 32 ? 32U : 64U, true};
    V result = a.integer(0);
    for (uint32_t at = 0; at < bits_; at += part.bits) {
      const auto own = [&](const V& whole) {
        return resize(field(whole, at, part.bits, is_signed_), wide.bits, is_signed_);
      };
      V value = simple(own(a), own(b), true);
      if (form_.saturates) value = saturate(value, wide, part);
      if (form_.rectifies) value = select(is_negative(value), value.integer(0), value);
      result = result | up(resize(value, bits_) & a.integer(low_bits(part.bits)), at);
    }
    return result;
  }

  V product() const {
    const bool is_24_bit = form_.opcode == Opcode::Mul24 || form_.opcode == Opcode::Mad24;
    const V a = is_24_bit ? field(source(0), 0, 24, is_signed_) : source(0);
    const V b = is_24_bit ? field(source(1), 0, 24, is_signed_) : source(1);
    if (form_.part == ProductPart::Low) return a * b;
    if (bits_ == 64) {
      // A negative factor counts 2^64 too much in an unsigned product.
      const V high = upper_half(a, b);
      return is_signed_ ? high - (down(a, 63, true) & b) - (down(b, 63, true) & a) : high;
    }
    const V whole = resize(a, 2 * bits_, is_signed_) * resize(b, 2 * bits_, is_signed_);
    return form_.part == ProductPart::Whole ? whole : resize(down(whole, is_24_bit ? 16 : bits_), bits_);
  }

  V multiply_and_add() const {
    const V left = product();
    const V right = sources_(2, left.width());
    if (!form_.saturates) return left + right;
    return resize(
        saturate(resize(left, 64, is_signed_) + resize(right, 64, is_signed_), {64, true}, form_.type),
        bits_);
  }

  // A GPU subtracts by adding the complement, so after a subtraction its flag is set for *no* borrow.
  // The ISA describes the flag as the borrow, which differs only in a chain that mixes addc and subc.
  IntegerResults<V> with_carry() const {
    const bool multiplies = form_.opcode == Opcode::Mad || form_.opcode == Opcode::Madc;
    const bool subtracts = form_.opcode == Opcode::Sub || form_.opcode == Opcode::Subc;
    const size_t last = multiplies ? 2 : 1;
    const V left = multiplies ? product() : source(0);
    const V partial = left + (subtracts ? ~source(last) : source(last));
    const V sum =
        partial + (form_.takes_carry ? resize(word(last + 1), bits_) : left.integer(subtracts ? 1 : 0));
    return {sum, is_less(partial, left, false) | is_less(sum, partial, false)};
  }

  // The ISA leaves division by zero to the machine. Here it gives all ones, for quotient and remainder alike.
  V divide() const {
    const V a = source(0);
    const V b = source(1);
    const V divisor = select(is_zero(b), b.integer(1), b);
    V whole = is_signed_ ? quotient(magnitude(a), magnitude(divisor)) : quotient(a, divisor);
    if (is_signed_) whole = select(is_negative(a ^ b), -whole, whole);
    return select(is_zero(b), a.integer(UINT64_MAX), form_.opcode == Opcode::Rem ? a - whole * b : whole);
  }

  V dot_product() const {
    const uint32_t length = form_.opcode == Opcode::Dp4a ? 8 : 16;
    const uint32_t start = form_.part == ProductPart::High ? 16 : 0;
    V sum = word(2);
    for (uint32_t i = 0; i < 32 / length; ++i) {
      const V left = field(word(0), i * length, length, is_signed_);
      sum = sum + left * field(word(1), start + i * 8, 8, form_.second_type.is_signed);
    }
    return sum;
  }

  V convert() const {
    const IntegerType from = form_.second_type;
    const V a = sources_(0, from.bits);
    return resize(form_.saturates ? saturate(a, from, form_.type) : a, bits_, from.is_signed);
  }

  V count(size_t index) const {
    const V whole = word(index);
    return form_.clamps ? select(fits(whole, whole), whole, whole.integer(32)) : whole & whole.integer(31);
  }

  V funnel_shift() const {
    const V own = count(2);
    const V rest = own.integer(32) - own;
    const V upper = shifted_left(source(1), form_.goes_left ? own : rest);
    return upper | shifted_right(source(0), form_.goes_left ? rest : own, false);
  }

  V find_highest() const {
    const V a = source(0);
    const V sought = is_signed_ ? select(is_negative(a), ~a, a) : a;
    const V zeros = resize(leading_zeros(sought), 32);
    return select(is_zero(sought), zeros.integer(UINT32_MAX),
                  form_.gives_shift ? zeros : zeros.integer(bits_ - 1) - zeros);
  }

  // A search downwards is one upwards in the reversed bits.
  V find_nth_set() const {
    const V base = word(1);
    const V offset = word(2);
    const V goes_down = is_negative(offset);
    const V mask = select(goes_down, reverse_bits(word(0)), word(0));
    const V start = select(goes_down, base.integer(31) - base, base);
    V left = mask & shifted_left(select(is_zero(offset), base.integer(1), base.integer(UINT32_MAX)), start);
    for (uint32_t passed = 1; passed <= 32; ++passed)
      left = select(is_less(offset.integer(passed), magnitude(offset), false),
                    left & (left - left.integer(1)), left);
    const V below = count_ones(~left & (left - left.integer(1)));
    return select(is_zero(left), base.integer(UINT32_MAX),
                  select(goes_down, base.integer(31) - below, below));
  }

  // The ISA says that only the low 8 bits of a field's position and length count. That holds for the 32-bit
  // forms, but the code that ptxas makes of the 64-bit forms uses all 32.
  V field_operand(size_t index) const {
    const V whole = word(index);
    return bits_ == 64 ? whole : whole & whole.integer(0xff);
  }

  // Bits beyond the top of the source repeat its sign, or are zero.
  V extract_field(const V& a, const V& position, const V& length) const {
    const V mask = low_mask(a, length);
    const V own = shifted_right(a, position, is_signed_) & mask;
    if (!is_signed_) return own;
    const V sign = mask ^ down(mask, 1);
    return (own ^ sign) - sign;
  }

  V insert_field() const {
    const V b = source(1);
    const V position = field_operand(2);
    const V mask = shifted_left(low_mask(b, field_operand(3)), position);
    return b ^ ((b ^ shifted_left(source(0), position)) & mask);
  }

  IntegerResults<V> look_up() const {
    const std::array sources = {source(0), source(1), source(2)};
    V result = sources[0].integer(0);
    for (uint32_t row = 0; row < 8; ++row) {
      if ((form_.table >> row & 1) == 0) continue;
      const auto term = [&](size_t i) { return (row & 4U >> i) != 0 ? sources[i] : ~sources[i]; };
      result = result | (term(0) & term(1) & term(2));
    }
    if (form_.mode == 0) return {result, ~is_zero(result)};
    return {result, form_.mode == 1 ? ~is_zero(result) & sources_(4, 1) : ~is_zero(result) | sources_(4, 1)};
  }

  // Each mode is four fixed selectors, chosen by the two low bits of the third source.
  V selectors() const {
    constexpr std::array<std::array<uint16_t, 4>, 6> kModes = {{{0x3210, 0x4321, 0x5432, 0x6543},
                                                                {0x5670, 0x6701, 0x7012, 0x0123},
                                                                {0x0000, 0x1111, 0x2222, 0x3333},
                                                                {0x3210, 0x3211, 0x3222, 0x3333},
                                                                {0x0000, 0x1110, 0x2210, 0x3210},
                                                                {0x1010, 0x3232, 0x1010, 0x3232}}};
    const V given = word(2);
    V chosen = given;
    for (uint32_t i = 0; i < 4 && form_.mode != 0; ++i)
      chosen = select(is_equal(given & given.integer(3), given.integer(i)),
                      given.integer(kModes[form_.mode - 1][i]), chosen);
    return chosen;
  }

  V permute() const {
    const V all = selectors();
    V result = all.integer(0);
    for (uint32_t i = 0; i < 4; ++i) {
      const V selector = down(all, 4 * i);
      const V from = select(is_zero(selector & all.integer(4)), word(0), word(1));
      const V byte = shift_right(from, up(selector & all.integer(3), 3), false) & all.integer(0xff);
      const V sign = -down(byte, 7) & all.integer(0xff);
      result = result | up(select(is_zero(selector & all.integer(8)), byte, sign), 8 * i);
    }
    return result;
  }

  const IntegerForm& form_;
  const Sources& sources_;
  const uint32_t bits_;
  const bool is_signed_;
};

// Computes the results of one instruction. The result of a conversion has the width of its own type, and the
// caller must still extend it to fill its register, by the sign of that type.
template <class Sources>
auto compute_integer(const IntegerForm& form, const Sources& sources) {
  return IntegerMeaning<decltype(sources(size_t{0}, uint32_t{0})), Sources>(form, sources).compute();
}

}  // namespace kernspect::exec
