// Works out a form's operands for one spelling: `d0*v` becomes "a vector of four .f32" for `ld.v4.f32`.
#pragma once

#include "ptx/spelling.hpp"

namespace kernspect::ptx {

// Adds one list to `lists` for each choice of the optional operands.
// Requires: `words` fit `form`.
void add_operand_lists(const Form& form, const Instruction& instruction,
                       std::span<const std::string_view> words, std::vector<OperandList>& lists);

}  // namespace kernspect::ptx
