// Checks beyond the grammar. Each follows ptxas, and errs on the side of accepting.
#pragma once

#include "ptx/ir.hpp"

namespace kernspect::ptx {

// The version, the target and the declarations. The scan's own diagnostics are not repeated.
Diagnostics validate_declarations(const Module& module);

// Adds the problems of each instruction to `body.diagnostics`, and sorts them by place.
void validate_instructions(const Module& module, Body& body);

// Whether that would find no problem with `instruction`. Requires: it names no label.
bool is_valid_instruction(const Module& module, const Body& body, const Instruction& instruction);

}  // namespace kernspect::ptx
