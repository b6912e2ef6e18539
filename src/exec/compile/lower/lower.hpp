// Writes operations as vector code, with the very bits that the interpreter gives. As in the decoder, each
// family takes the modifiers that it implements, and one that is left over leaves the operation to the
// interpreter.
#pragma once

#include "exec/compile/segment_writer.hpp"
#include "exec/lower/decoder.hpp"

namespace kernspect::jit {

using exec::Unsupported;
using ptx::Modifier;
using ptx::Opcode;
using ptx::Space;
using ptx::Type;

// One operation that is being written.
class Step {
 public:
  // `ops` starts with it, and goes on to the end of its segment.
  Step(SegmentWriter& segment, std::span<const exec::Op> ops);

  bool take(Modifier modifier) { return left_.take(modifier); }
  bool take(ptx::ModifierGroup group) { return left_.take(group); }
  std::optional<size_t> take_one(std::initializer_list<Modifier> choices);

  // Throws Unsupported if a modifier is left over.
  void finish() const;

  // The low `bits` of a source; by default, as many as the instruction's type has.
  Value source(size_t index, uint32_t bits);
  Value source(size_t index) { return source(index, bits_of(instruction.type())); }

  // Extends `value` to fill the register, and leaves the lanes whose guard is false as they were.
  void result(const Value& value, size_t index = 0, bool is_signed = false);

  SegmentWriter& writer;
  Code& code;
  const exec::Op& op;
  const ptx::Instruction& instruction;
  const std::span<const exec::Op> later;
  const std::optional<Value> guard;

 private:
  ptx::Modifiers left_;
};

// Writes the first of `ops`, or throws Unsupported.
void lower(SegmentWriter& writer, std::span<const exec::Op> ops);

void lower_integer(Step& step);
void lower_bits(Step& step);
void lower_float(Step& step);
void lower_conversion(Step& step);
void lower_move(Step& step);
void lower_comparison(Step& step);
void lower_transfer(Step& step);
void lower_atomic(Step& step);

// Nothing for an operation that does not touch memory. Requires: it can be lowered.
std::optional<exec::Access> access_of(const exec::Op& op);

}  // namespace kernspect::jit
