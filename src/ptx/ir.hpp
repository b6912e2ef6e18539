// The typed IR of one function body. Its scopes are gone, since every name has been resolved to an index, and
// an instruction's dotted words are sorted into fields:
//
//   @%p1 ld.global.nc.v2.f32 {%f1, %f2}, [%rd1+8];
//
//   guard %p1, opcode Ld, space Global, modifier Nc, vector_size 2, type F32
//   operands: a Vector of two Registers, and an Address whose one element is a Register with the value 8
//
// The validator, the analyses and the CPU device all start from this.
#pragma once

#include <array>
#include <cassert>
#include <list>

#include "ptx/constant.hpp"
#include "ptx/modifiers.hpp"
#include "ptx/module.hpp"
#include "ptx/opcodes.hpp"
#include "ptx/special_registers.hpp"

namespace kernspect::ptx {

enum class OperandKind : uint8_t {
  Sink,      // `_`
  Register,  // id: into Body::registers
  Special,   // id: a Special; value: the axis, or the number in its name
  Constant,  // value: its bits
  Local,     // id: into Body::variables
  Global,    // id: into Module::variables
  Function,  // id: into Module::functions
  Label,     // id: into Body::labels
  Address,   // `[a+4]`; elements: the base with its offset, then any texture operands
  Vector,    // `{a, b}`
  Pair,      // `a|b`
  List,      // a call's `(a, b)`
  Indexed,   // `array[r]`; elements: both
};

// The parts of a register that a video instruction names, as in `%r1.b2` and `%r1.h10`.
struct Selector {
  uint8_t bits = 0;  // of each part: 8 or 16
  uint8_t count = 0;
  std::array<uint8_t, 4> parts = {};

  bool is_whole() const { return count == 0; }
};

struct Operand {
  OperandKind kind = OperandKind::Sink;
  Constant::Kind constant_kind = Constant::Kind::Signed;
  Selector selector = {};
  bool is_negated = false;
  bool has_minus = false;   // It is negated by `-`, and not by `!`.
  bool is_element = false;  // It is written `array[3]`, and `value` is that element's offset.
  bool has_addend = false;  // It is written `name+4`, or even `name+0`.
  uint32_t id = 0;
  int64_t value = 0;  // for registers and variables, what is added to them
  Position position = {};
  std::vector<Operand> elements = {};

  bool is(OperandKind wanted) const { return kind == wanted; }
  Constant constant() const { return {constant_kind, static_cast<uint64_t>(value)}; }
  bool is_integer() const { return is(OperandKind::Constant) && !constant().is_float(); }
  bool is_plain_register() const {
    return is(OperandKind::Register) && value == 0 && !is_negated && selector.is_whole();
  }

  // Returns the elements of a vector or a pair, or else this operand alone.
  std::span<const Operand> parts() const {
    return is(OperandKind::Vector) || is(OperandKind::Pair) ? std::span(elements) : std::span(this, 1);
  }
};

// The place in the source that the last `.loc` before an instruction gave.
struct SourceLine {
  uint32_t file = 0;
  uint32_t line = 0;
  uint32_t column = 0;
  std::optional<uint32_t> inlined = {};  // into Body::inlined_calls, if this line is of an inlined function
};

// A call that the compiler has replaced by its function's code.
struct InlinedCall {
  std::string_view function_label;  // of the function's name, in .debug_str
  SourceLine caller;                // which may have been inlined in turn
};

struct Guard {
  uint32_t predicate = 0;
  bool is_negated = false;
};

struct Instruction {
  Opcode opcode = Opcode::Unknown;
  uint8_t type_count = 0;
  uint8_t vector_size = 1;
  std::array<Type, 5> types = {};
  std::array<Space, 2> spaces = {};  // a copy has two, the destination's first
  MatrixShape shape;
  Modifiers modifiers;
  std::optional<Guard> guard;
  uint32_t used_bytes = 0;  // for a load, a bit for each byte, if `.pragma "used_bytes_mask"` gives them
  std::vector<Operand> operands;

  std::string_view text;  // "ld.global.f32"
  Position position;
  SourceLine source;

  const OpcodeInfo& info() const { return info_of(opcode); }
  bool has(Modifier modifier) const { return modifiers.has(modifier); }
  Type type() const { return types[0]; }
  Space space() const { return spaces[0]; }

  // Returns true if we know too little to say which operands it reads and writes.
  bool is_opaque() const { return info().effect == Effect::Opaque || has(Modifier::Unknown); }

  // Returns the type that operand `index` is taken as, or None if opcodes.def does not say.
  Type operand_type(size_t index) const;
};

inline Type Instruction::operand_type(size_t index) const {
  const char letter = info().rule(index).type;
  switch (letter) {
    case 'p': return Type::Pred;
    case 'u': return Type::B32;
    case 'x': return opcode == Opcode::Atom && index == 3 && has(Modifier::Cas) ? type() : Type::None;
    case 'W': return has(Modifier::Wide) ? widened(type()) : type();
    default: break;
  }
  // In `add.f32.f16` and `fma.rn.f32.f16`, all sources but the last have the second type.
  const bool is_mixed =
      type_count == 2 && (opcode == Opcode::Add || opcode == Opcode::Sub || opcode == Opcode::Fma);
  if (is_mixed && index > 0 && index + 1 < operands.size()) return types[1];
  return types[letter - '0'];
}

struct Register {
  std::string_view name;
  Type type = Type::None;
};

struct Label {
  enum class Kind : uint8_t { Code, BranchTargets, CallTargets, Prototype, Undefined };

  Kind kind = Kind::Code;
  uint32_t instruction = 0;  // the one that follows it
  std::vector<Operand> targets = {};
};

struct Body {
  uint32_t function = 0;
  std::vector<Register> registers;  // only those that are used
  std::vector<Variable> variables;  // the parameters and returns that are not registers come first
  std::vector<Operand> parameters;
  std::vector<Operand> returns;
  std::vector<Label> labels;
  std::vector<Instruction> instructions;
  std::vector<InlinedCall> inlined_calls;
  // Old PTX may declare registers outside any function. Those are among `registers` as if they were this
  // body's own, which is right only while no other function uses them.
  bool uses_module_registers = false;
  std::list<std::string> spellings;  // of register names that are not in the text
  Diagnostics diagnostics;
};

// Requires: `operand` is a Local or a Global.
inline const Variable& variable_of(const Module& module, const Body& body, const Operand& operand) {
  assert(operand.is(OperandKind::Local) || operand.is(OperandKind::Global));
  return operand.is(OperandKind::Local) ? body.variables[operand.id] : module.variables[operand.id];
}

// The operands of `call (results), callee, (arguments), prototype;`.
struct CallParts {
  std::span<const Operand> results;
  const Operand* callee = nullptr;  // null if the call is malformed
  std::span<const Operand> arguments;
  const Operand* prototype = nullptr;
};

CallParts split_call(const Instruction& call);

// Calls `visit(operand)` for each register within `operand`, which may be const or not.
template <class AnyOperand, class Visit>
void for_each_register(AnyOperand& operand, const Visit& visit) {
  if (operand.is(OperandKind::Register)) visit(operand);
  for (auto& element : operand.elements) for_each_register(element, visit);
}

// An opaque instruction counts as both reading and writing all of its registers.
bool writes_operand(const Instruction& instruction, size_t index);
bool reads_operand(const Instruction& instruction, size_t index);

// Calls `visit(id)` for each register that the instruction writes.
template <class Visit>
void for_each_written(const Instruction& instruction, const Visit& visit) {
  for (size_t i = 0; i < instruction.operands.size(); ++i) {
    if (!writes_operand(instruction, i)) continue;
    for_each_register(instruction.operands[i], [&visit](const Operand& operand) { visit(operand.id); });
  }
}

// Calls `visit(id)` for each register that the instruction reads, including its guard.
template <class Visit>
void for_each_read(const Instruction& instruction, const Visit& visit) {
  if (instruction.guard) visit(instruction.guard->predicate);
  for (size_t i = 0; i < instruction.operands.size(); ++i) {
    if (!reads_operand(instruction, i)) continue;
    for_each_register(instruction.operands[i], [&visit](const Operand& operand) { visit(operand.id); });
  }
}

}  // namespace kernspect::ptx
