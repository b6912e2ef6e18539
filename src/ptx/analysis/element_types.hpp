// A load's own type says little: compilers copy floats as .u32, and Triton moves everything as .b32.
// What the code computes with the loaded or stored register says more.
#pragma once

#include "ptx/ir.hpp"

namespace kernspect::ptx {

class ElementTypes {
 public:
  explicit ElementTypes(const Body& body);

  // The type of the elements that a load, store or atomic moves, or None if it is not clear.
  Type of_access(const Instruction& instruction) const;

 private:
  std::vector<std::optional<Type>> computed_as_;  // by register; None once two uses disagree
};

// The one type that both can be, or None. Integers that differ only in sign count as signed.
Type agree(Type a, Type b);

}  // namespace kernspect::ptx
