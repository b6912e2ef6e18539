// Gives source types to the parameters of NVIDIA and AMD kernels. There the code decides each parameter's
// size and place, and a field tree only says what lies within. A Vortex kernel is the other way round: its
// layout follows from its types, which is the job of source_kernel.hpp.
#pragma once

#include "model/field_path.hpp"
#include "model/kernel.hpp"

namespace kernspect {

// Returns the leaf at a byte of a parameter, or nothing for padding. Its path starts with `name`.
std::optional<FieldSpot> find_field_at(const Field& root, uint32_t offset, std::string name);

// Describes the result of find_field_at() in a clause, such as "'p.count' is int".
std::string describe_found(const std::optional<FieldSpot>& found);

// Returns why `layout` cannot be the type of `parameter`, given what the code shows, or nothing if it can.
// `name` is what the message calls the parameter.
std::optional<std::string> find_contradiction(const Field& layout, const Parameter& parameter,
                                              const std::string& name);

// Adds what `layout` declares to what the analysis has found.
// Requires: they have the same size.
void add_layout(Parameter& parameter, Field layout, Source source);

}  // namespace kernspect
