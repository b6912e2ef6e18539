// The opcode table, which the parser, the validator, the analyses and the CPU device all read.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace kernspect::ptx {

enum class Opcode : uint8_t {
#define OPCODE(id, ...) id,
#include "ptx/opcodes.def"
#undef OPCODE
};

enum class Effect : uint8_t {
  Pure,     // its results depend on its operands alone
  Ordered,  // it also touches memory, other threads or the carry flag
  Control,  // it ends a basic block
  Opaque,   // we do not know what it does with its operands
};

// The group of instructions with which the CPU device decodes, interprets and compiles one.
enum class Family : uint8_t {
  None,        // The CPU device does not run it.
  Hint,        // It does nothing where memory is coherent and copies are immediate.
  Arithmetic,  // It is Integer or Float, by its type.
  Integer,
  Float,
  Conversion,
  Comparison,
  Video,
  Move,
  Memory,
  Atomic,
  Mbarrier,
  Control,
  Call,
  Warp,
  Barrier,
  Matrix,
  WarpGroup,     // `wgmma`
  TensorMemory,  // `tcgen05`
  Bulk,          // Bulk and tensor copies, tensor maps, and stores that signal an mbarrier.
  Cluster,
  Texture,  // Textures and surfaces.
};

// What an instruction does with one operand. Load, Store and Modify are addresses that it reads, writes, or
// does both to, and Address is one that it does not access.
enum class Role : uint8_t { Write, Read, Label, Handle, Load, Store, Modify, Address, Any };

constexpr bool is_access(Role role) {
  return role == Role::Load || role == Role::Store || role == Role::Modify;
}

struct OperandRule {
  Role role = Role::Any;
  char type = 'x';  // as opcodes.def explains
};

struct OpcodeInfo {
  Opcode opcode = Opcode::Unknown;
  std::string_view name;
  Effect effect = Effect::Opaque;
  Family family = Family::None;

  std::vector<std::string_view> words = {};  // of the name after the first, each with its dot
  std::vector<OperandRule> operands = {};
  bool takes_more = false;

  OperandRule rule(size_t index) const { return index < operands.size() ? operands[index] : OperandRule{}; }
};

std::span<const OpcodeInfo> opcode_table();

inline const OpcodeInfo& info_of(Opcode opcode) {
  static const std::span<const OpcodeInfo> kTable = opcode_table();
  return kTable[static_cast<size_t>(opcode)];
}

// Returns the opcode that `first` and the dotted `words` after it spell, and removes from `words` those that
// are part of its name.
Opcode match_opcode(std::string_view first, std::vector<std::string_view>& words);

// Returns true if `word` is part of some opcode's name, either first, as `cp` is, or later and with its dot,
// as `.async` is.
bool is_in_some_name(std::string_view word);

}  // namespace kernspect::ptx
