// Converts between a register's bits and floating-point vectors. The 16-bit types are computed as f32.
#pragma once

#include "exec/compile/lower/lower.hpp"

namespace kernspect::jit {

inline constexpr Element kSingle = {32, true};
inline constexpr Element kDouble = {64, true};

// One value's type, as an instruction reads or writes it.
class RealType {
 public:
  // Throws Unsupported for the types that are left to the interpreter.
  RealType(Step& step, Type type, bool flushes);

  // Reads a source as a float. `part` picks one of the values of a packed type.
  Value read(size_t source, uint32_t part = 0) const;

  // Returns the bits of `number` in this type, rounded to nearest.
  Value encode(const Value& number) const;

  // Of one value's bits.
  Value flush(const Value& bits) const;

  uint32_t bits() const { return bits_; }
  uint32_t count() const { return count_; }  // of values in a register

 private:
  const FloatFormat& format() const;
  void avoid_rounding_up(const Value& bits) const;

  Step& step_;
  bool is_brain_;  // bf16
  uint32_t count_;
  uint32_t bits_;
  bool flushes_;
};

Value is_nan(const Value& number);
Value to_double(const Value& number);

// Applies .sat, with which NaN and -0 become +0, or .relu, with which NaN stays.
Value limit(Step& step, const Value& number);

// Joins `parts` into one register, with the first in the lowest bits.
Value pack(const std::vector<Value>& parts);

}  // namespace kernspect::jit
