// Gives source types to the parameters of NVIDIA and AMD kernels. There the code decides each parameter's
// size and place, and a field tree only says what lies within. A Vortex kernel is the other way round: its
// layout follows from its types, which is the job of source_kernel.hpp.
#pragma once

#include "model/kernel.hpp"

namespace kernspect {

// The scalar, pointer or union of a tree that has a given byte.
struct FieldAtByte {
  const Field* field = nullptr;  // null in padding
  uint32_t offset = 0;           // where it starts within the root
  std::string path;
};

FieldAtByte find_field_at(const Field& root, uint32_t offset, std::string path);

// Why `layout` cannot be the type of `parameter`, given what is known of that from the code. `name` is what
// the clause calls the parameter.
std::optional<std::string> find_contradiction(const Field& layout, const Parameter& parameter,
                                              const std::string& name);

// Adds what `layout` declares to what the analysis has found.
// Requires: they have the same size.
void add_layout(Parameter& parameter, Field layout, Source source);

}  // namespace kernspect
