// Gives source types to the parameters of NVIDIA and AMD kernels. There the code decides each parameter's
// size and place, and a field tree only says what lies within. A Vortex kernel is the other way round: its
// layout follows from its types, which is the job of source_kernel.hpp.
#pragma once

#include "model/field_path.hpp"
#include "model/kernel.hpp"

namespace kernspect {

// The leaf at a byte of a parameter that is called `name`, or nothing for padding.
std::optional<FieldSpot> find_field_at(const Field& root, uint32_t offset, std::string name);

// What that has found, as a clause: "'p.count' is int".
std::string describe_found(const std::optional<FieldSpot>& found);

// Why `layout` cannot be the type of `parameter`, given what is known of that from the code. `name` is what
// the clause calls the parameter.
std::optional<std::string> find_contradiction(const Field& layout, const Parameter& parameter,
                                              const std::string& name);

// Adds what `layout` declares to what the analysis has found.
// Requires: they have the same size.
void add_layout(Parameter& parameter, Field layout, Source source);

}  // namespace kernspect
