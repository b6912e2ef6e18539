// What an instruction's dotted words allow, before its operands are looked at. A library spells its millions
// of instructions in a few hundred ways, so each spelling is matched with the forms only once.
#pragma once

#include "ptx/form.hpp"
#include "ptx/ir.hpp"

namespace kernspect::ptx {

// One list of operands that a spelling may have. Their types and counts are worked out, and none is optional.
struct OperandList {
  std::vector<OperandForm> operands;
  const Needs* needs = nullptr;
  bool is_slip = false;

  bool takes_anything() const { return !operands.empty() && operands.front().role == '*'; }
};

struct WordNeeds {
  std::string subject;  // such as "'.cluster' in 'ld.relaxed.cluster.u32'"
  const Needs* needs = nullptr;
};

struct Spelling {
  std::string problem;  // It is empty if the words are legal on some target.
  std::string advice;   // It says what the words lack, if all their forms have been withdrawn.
  std::vector<OperandList> lists;
  std::vector<WordNeeds> needs;
};

// Returns what the instruction's words allow. The result is valid until this thread's next call.
// Requires: the opcode is known.
const Spelling& spelling_of(const Instruction& instruction);

}  // namespace kernspect::ptx
