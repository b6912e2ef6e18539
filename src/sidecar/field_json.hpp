// Field trees as JSON, the same in sidecars and in inspections.
#pragma once

#include "sidecar/object_reader.hpp"

namespace kernspect {

// The keys that add_field_tree writes.
inline constexpr auto kTreeKeys = std::to_array<const char*>(
    {"kind", "cpp_type", "problem", "word_sized", "count", "element", "fields", "host"});

Json describe_field(const Field& field);

// Adds to a parameter's entry what only its layouts tell. Requires: it has a layout.
void add_field_tree(const Parameter& parameter, Json& entry);

// Takes the layouts out of a parameter's entry, if it has any.
void read_field_tree(ObjectReader& in, SidecarParameter& parameter);

// Reports what is missing or contradictory.
Field read_field(ObjectReader& in);

}  // namespace kernspect
