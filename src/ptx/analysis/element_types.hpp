// Finds the type of the elements that an access moves. A load's own type says little, since compilers copy
// floats as .u32, and Triton moves everything as .b32. What the code computes with the loaded or stored
// register says more.
//
// Some of that is proof, and some only a hint. `fma.f32` on a loaded value proves that the buffer must hold
// f32. `atom.max.s32` proves nothing, since it is also the usual way to take the maximum of floats.
#pragma once

#include "ptx/ir.hpp"

namespace kernspect::ptx {

struct AccessedElement {
  Type type = Type::None;  // None if it is not clear
  ElementProof proof = ElementProof::None;
  uint32_t width = 0;  // of each value that the instruction moves, if it says
};

class ElementTypes {
 public:
  explicit ElementTypes(const Body& body);

  // Returns what is known of the elements that a load, a store or an atomic moves.
  AccessedElement of_access(const Instruction& instruction) const;

 private:
  struct RegisterUse {
    std::optional<Type> computed_as;  // None once two uses disagree
    bool is_proven = false;
    bool is_taken_apart = false;  // its bits move to a register of another type
  };

  Type type_of(const Instruction& instruction) const;
  ElementProof proof_of(const Instruction& instruction, Type element) const;

  std::vector<RegisterUse> registers_;
};

// Returns the one type that both can be, or None. Integers that differ only in sign count as signed.
Type agree(Type a, Type b);

}  // namespace kernspect::ptx
