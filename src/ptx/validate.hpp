// Checks beyond the grammar. Each follows ptxas, and where we are not sure what ptxas says, we accept.
#pragma once

#include "ptx/ir.hpp"

namespace kernspect::ptx {

// Checks the version, the target and the declarations. The scan's own diagnostics are not repeated.
Diagnostics validate_declarations(const Module& module);

// Adds the problems of each instruction to `body.diagnostics`, and sorts them by place.
void validate_instructions(const Module& module, Body& body);

enum class Verdict : uint8_t { Invalid, ValidWithTheseNumbers, Valid };

// Says whether validate_instructions() would find a problem with `instruction`, without making a message.
// Requires: its labels are known.
Verdict judge_instruction(const Module& module, const Body& body, const Instruction& instruction);

// Returns true if ptxas accepts `instruction` though the ISA does not have it, so that nothing says what it
// does.
// Requires: its opcode and its modifiers are known.
bool is_slip(const Module& module, const Body& body, const Instruction& instruction);

// Where a variable is declared.
enum class Home : uint8_t { Module, KernelParameters, FunctionParameters, Body };

std::optional<Diagnostic> check_variable(const Module& module, const Variable& variable, Home home);

// Returns an error if the module's target or version lacks this directive, or this word of a declaration.
std::optional<Diagnostic> check_directive(const Module& module, std::string_view word, Position position);

}  // namespace kernspect::ptx
