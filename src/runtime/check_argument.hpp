// The parts of the launch check that concern one argument at a time.
#pragma once

#include "runtime/launch_check.hpp"

namespace kernspect {

// The index of a Parameter that stands for a variable, or for a field of one.
inline constexpr uint32_t kVariableIndex = UINT32_MAX;

// Throws ParameterMismatch with `problem`, and under it the signature of a kernel that has a name.
[[noreturn]] void refuse(const Kernel& kernel, const std::string& problem, std::optional<Cure> cure = {});

// Adds a likely mistake that does not stop the launch.
void warn(Diagnostics& warnings, std::string problem, std::optional<Cure> cure = {});

// Returns what messages call a parameter, such as "argument 2 (x)" or "the variable 'world'".
std::string label_of(const Parameter& parameter);

// Puts each argument in its parameter's place, and leaves the other places Missing.
void bind_arguments(const Kernel& kernel, std::span<const Argument> given, std::vector<Argument>& bound);

// Returns true if a caller may leave this parameter out, because the launch can supply it.
bool is_optional(const Parameter& parameter);

// Refuses an argument that does not suit `parameter`, and turns a number into a Scalar.
void check_argument(const Kernel& kernel, const Parameter& parameter, Argument& argument,
                    Diagnostics& warnings);

}  // namespace kernspect
