// Turns one instruction into operations. Each family in instructions/ takes the modifiers that it
// implements, and one that is left over makes the instruction unsupported: none is ever ignored.
#pragma once

#include <algorithm>

#include "base/float_format.hpp"
#include "exec/lower/slots.hpp"
#include "exec/memory/variables.hpp"
#include "ptx/signature.hpp"

namespace kernspect::exec {

struct Unsupported {
  std::string reason = {};
};

// What decoding needs to know of the function at hand.
struct FunctionContext {
  const ptx::Module& module;
  const Kernel& kernel;
  const ptx::SharedLayout& shared;
  Variables& variables;
  Program& program;
  Rows& rows;
  RegisterSlots& slots;
  Routine& routine;
  const ptx::ControlFlow& flow;
  std::vector<uint64_t> frame_offsets;  // by variable
  std::vector<Origin> origins = {};     // by instruction

  bool is_kernel() const { return &routine == program.kernel; }

  // Of a kernel's parameter, or of a variable in global or constant memory. Nothing for any other.
  std::optional<uint64_t> address_of(const ptx::Operand& variable) const;
};

// One lane's sources. `second` is for an operation with two results.
struct Lane {
  uint64_t a = 0;
  uint64_t b = 0;
  uint64_t c = 0;
  uint64_t d = 0;
  uint64_t second = 0;
};

using LaneFunction = std::function<uint64_t(Lane&)>;

struct Address {
  Slot base;
  int64_t offset = 0;
  ptx::Space space = ptx::Space::Generic;
  uint32_t origin = 0;  // into Program::origins
};

class Decoder {
 public:
  Decoder(FunctionContext& function, const ptx::Instruction& source, std::vector<Op>& ops);

  bool take(ptx::Modifier modifier) { return left_.take(modifier); }
  bool take(ptx::ModifierGroup group) { return left_.take(group); }

  // The position in `choices` of the one that is present.
  std::optional<size_t> take_one(std::initializer_list<ptx::Modifier> choices);
  size_t require_one(std::initializer_list<ptx::Modifier> choices);

  // .rn, .rz, .rm or .rp.
  std::optional<Rounding> take_rounding();

  // Throws Unsupported if a modifier is left over.
  void finish();

  const ptx::Operand& operand(size_t index) const;
  size_t operand_count() const { return instruction.operands.size(); }

  // Operand `index`, of the type that the opcode table gives it.
  Slot source(size_t index) { return source(operand(index), instruction.operand_type(index)); }
  Slot source(const ptx::Operand& value, ptx::Type type);
  std::vector<Slot> sources(const ptx::Operand& vector, ptx::Type type);
  Slot destination(const ptx::Operand& target);
  std::vector<Slot> destinations(const ptx::Operand& vector);
  Address address(const ptx::Operand& brackets, ptx::Space space);
  Location location(const ptx::Operand& passed, ptx::Type type);

  // The result is valid until the next call.
  Op& emit(Handler run);
  Op& emit(Handler run, const Address& address);

  // Runs `compute` on each active lane. The rounding is that of the host's own arithmetic.
  Op& emit_lanes(std::vector<Slot> out, std::vector<Slot> in, LaneFunction compute,
                 Rounding rounding = Rounding::NearestEven);

  // The same, from all the operands after the first to the first.
  Op& emit_lanes(LaneFunction compute, Rounding rounding = Rounding::NearestEven);

  Op& emit_collective(Collective collective);

  FunctionContext& context;
  const ptx::Instruction& instruction;

 private:
  Address place_in(const ptx::Operand& brackets, ptx::Space space);
  Address place_of(const ptx::Operand& variable);
  Address place_of_element(const ptx::Operand& indexed);
  Slot special(const ptx::Operand& value);
  Slot sum(Slot base, int64_t offset, Width width);

  std::vector<Op>& ops_;
  ptx::Modifiers left_;
};

constexpr uint64_t low_bits(uint32_t count) {
  return count >= 64 ? UINT64_MAX : (uint64_t{1} << count) - 1;
}

constexpr int64_t sign_extend(uint64_t value, uint32_t bits) {
  return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits);
}

// An integer type's value, from a register that may hold more bits.
struct IntegerType {
  uint32_t bits = 32;
  bool is_signed = false;

  static IntegerType of(ptx::Type type) { return {bits_of(type), ptx::is_signed(type)}; }

  __int128 value(uint64_t held) const {
    return is_signed ? __int128{sign_extend(held, bits)} : __int128{held & low_bits(bits)};
  }
  __int128 lowest() const { return is_signed ? -(__int128{1} << (bits - 1)) : 0; }
  __int128 highest() const { return low_bits(is_signed ? bits - 1 : bits); }
  __int128 saturate(__int128 number) const { return std::clamp(number, lowest(), highest()); }
};

}  // namespace kernspect::exec
