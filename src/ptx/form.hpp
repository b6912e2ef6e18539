// The legal forms of each instruction: which dotted words go together, which operands they then take, and
// what they need of the target and the PTX version. The files in forms/ write them one to a line:
//
//   $rnd? ftz? f32x2 : d0 s0 s0      @100/8.6
//
// That allows `add.rz.f32x2 d, a, b`, on sm_100 and from PTX 8.6. A line with no colon has the operands of
// the line before it, and needs.hpp explains what follows the `@`. Where ptxas and the PTX ISA disagree,
// the forms follow ptxas, and scripts/check_mutations.py measures how closely.
//
// Words. Each slot takes one word. Types, state spaces and layouts keep their order, and others need not.
//
//   a|b|$set   any one of these      a?      it may be left out       ^a     it must come first
//   [a b]      both, or neither      m64n#   n is a multiple of 8     m64n## above 24, a multiple of 16
//
// Operands. Each has a role, then a type where it holds a value, and then any marks.
//
//   Roles  d written        s read             r read, and no constant     i an integer constant
//          D, S the same, for a matrix fragment whose elements are packed into 32-bit registers
//          a an address     m an address in tensor memory                  l a label
//          h a texture      t a texture, surface or tensor map with coordinates
//          _ the sink       * any operands
//   Types  0 to 4 the instruction's own, W the first but doubled, or one by name as in `s.u32`
//   Marks  + a wider register will do       & so will a variable's address or a special register
//          _ so will the sink               | a predicate may follow, as in `d|p`, and || one must
//          - it may be negated              % it may select bytes or halves, and %% it must
//          ? it may be left out             <word it is there exactly if that word is
//          (0..15) (4/8/16) (24..256%8) the values that a constant may have
//          *4 a vector of so many. In place of a number: v as .v2 says, x as .x2 says (2x twice that),
//          A, B, C a thread's share of that matrix (H of a sparse A), n as .3d says (o two fewer),
//          g at least a texture's coordinates, e at least its axes (E just those), and p the two or four
//          parts of one value
//
// Rules. Two more kinds of line hold for all forms of their instructions. They apply if each slot has a word
// there, or with `!` has none:
//
//   if volatile local    @/9.1       Those words have these needs too.
//   never v8 !$word                  Those words are refused.
//
// Slips. ptxas accepts some instructions that the ISA does not have, and we must not refuse them. They are
// kept apart in forms/slips.def, which has more kinds of line:
//
//   ignore row|col                   The instruction is legal if it would be without these words.
//   repeat sync|sat                  These words may be written twice.
//   sized f64 : 0 1                  With these words, only the size of the first two operands counts.
//   unchecked sp : 4                 With these words, the fifth operand may be anything.
#pragma once

#include <span>

#include "ptx/needs.hpp"
#include "ptx/opcodes.hpp"
#include "ptx/types.hpp"

namespace kernspect::ptx {

// A Free word may stand anywhere in an instruction. Words of each other kind must keep their order among
// themselves.
enum class WordKind : uint8_t { Free, Type, Space, Layout };

// `word` is written without its dot, as every word in a form is.
WordKind kind_of_word(std::string_view word);

struct WordSlot {
  std::vector<std::string> choices;
  WordKind kind = WordKind::Free;
  bool is_optional = false;
  bool is_first = false;
  bool is_negated = false;

  bool takes(std::string_view word) const;
};

// The values from `lowest` to `highest` that are multiples of `step`.
struct ValueRange {
  int64_t lowest = 0;
  int64_t highest = 0;
  int64_t step = 1;
};

enum class Presence : uint8_t { Never, Allowed, Required };

enum class Checking : uint8_t { Full, SizeOnly, None };

struct OperandForm {
  char role = 's';
  char own_type = 0;  // This is '0' to '4' or 'W', or else 0 if `type` is given by name.
  Type type = Type::None;
  bool may_be_wider = false;
  bool may_be_symbol = false;
  bool may_be_sink = false;
  bool may_be_negated = false;
  bool is_optional = false;
  Checking checking = Checking::Full;
  Presence predicate = Presence::Never;
  Presence selector = Presence::Never;
  char count_letter = 0;
  uint32_t count = 0;  // It is 0 for a scalar. Beside a letter, it is a factor.
  std::vector<ValueRange> values;
  std::optional<WordSlot> condition;
};

struct Form {
  std::vector<WordSlot> slots;
  std::vector<OperandForm> operands;
  Needs needs;
  bool is_slip = false;
};

struct WordRule {
  std::vector<WordSlot> slots;
  std::optional<Needs> needs;  // There are none if the words are refused.
};

struct OperandSlip {
  std::vector<WordSlot> slots;
  std::vector<size_t> positions;
  Checking checking = Checking::Full;
};

struct OpcodeForms {
  std::vector<Form> forms;
  std::vector<WordRule> rules;
  std::vector<OperandSlip> operand_slips;
  WordSlot ignored;
  WordSlot repeatable;
};

// Returns the forms of an opcode. Its lines are parsed when it is first asked about, which keeps a small file
// quick to check.
const OpcodeForms& forms_of(Opcode opcode);

// Returns what a directive, or a word in a declaration, needs of the module. It is null if the word is legal
// everywhere.
const Needs* needs_of_directive(std::string_view word);

}  // namespace kernspect::ptx
