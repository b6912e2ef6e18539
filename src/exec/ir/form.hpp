// The form of an instruction is its family, and the modifiers that say which variant it is.
//
// Whoever gives an instruction a meaning takes from a Form the modifiers that it implements, and then calls
// finish(). One that is left over makes the instruction unsupported. If the code for `add.rn.sat.f32` took
// .rn but knew nothing of .sat, the instruction would be refused, and not run without saturation.
#pragma once

#include <optional>
#include <string>

#include "base/float_format.hpp"
#include "ptx/ir.hpp"

namespace kernspect::exec {

using ptx::Family;
using ptx::Instruction;
using ptx::Modifier;
using ptx::Opcode;
using ptx::Operand;
using ptx::OperandKind;
using ptx::Space;
using ptx::Type;

struct Unsupported {
  std::string reason = {};
};

// Returns the family that runs `instruction`. That is the one in its row of the opcode table, unless it
// depends on the types: Arithmetic becomes Float or Integer, and a cvt between integers becomes Integer.
Family family_of(const Instruction& instruction);

// Returns true if a cvt flushes subnormals in its result (`index` 0) or its source (`index` 1). Its .ftz
// concerns only f32 values, and ptxas drops it where the result is f16.
bool conversion_flushes(const Instruction& instruction, size_t index);

class Form {
 public:
  explicit Form(const Instruction& source);

  bool take(Modifier modifier) { return left_.take(modifier); }
  bool take(ptx::ModifierGroup group) { return left_.take(group); }

  // Takes the first of `choices` that is present, and returns its position among them.
  std::optional<size_t> take_one(std::initializer_list<Modifier> choices);

  // Does the same, but throws Unsupported if none is present.
  size_t require_one(std::initializer_list<Modifier> choices);

  // Takes .rn, .rz, .rm or .rp.
  std::optional<Rounding> take_rounding();

  bool is_finished() const { return left_.empty(); }

  // Throws Unsupported if a modifier is left over.
  void finish() const;

  const Instruction& instruction;

 private:
  ptx::Modifiers left_;
};

constexpr uint64_t low_bits(uint32_t count) {
  return count >= 64 ? UINT64_MAX : (uint64_t{1} << count) - 1;
}

constexpr int64_t sign_extend(uint64_t value, uint32_t bits) {
  return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits);
}

// The width and sign of an integer type.
struct IntegerType {
  uint32_t bits = 32;
  bool is_signed = false;

  static IntegerType of(Type type) { return {bits_of(type), ptx::is_signed(type)}; }

  // Reads a value of this type from a register, which may hold more bits.
  __int128 value(uint64_t held) const {
    return is_signed ? __int128{sign_extend(held, bits)} : __int128{held & low_bits(bits)};
  }
  constexpr __int128 lowest() const { return is_signed ? -(__int128{1} << (bits - 1)) : 0; }
  constexpr __int128 highest() const { return low_bits(is_signed ? bits - 1 : bits); }
  __int128 saturate(__int128 number) const { return std::max(lowest(), std::min(number, highest())); }

  bool operator==(const IntegerType&) const = default;
};

}  // namespace kernspect::exec
