// Field trees as JSON, the same in sidecars and in inspections.
#pragma once

#include "sidecar/described_code.hpp"
#include "sidecar/object_reader.hpp"

namespace kernspect {

// The keys that add_field_tree writes.
inline constexpr auto kTreeKeys =
    std::to_array<const char*>({"kind", "cpp_type", "type_name", "enumerators", "signless", "points_to_const",
                                "problem", "word_sized", "count", "element", "fields", "host"});

Json describe_field(const Field& field);

// Adds to a parameter's entry what only its layouts tell. Requires: it has a layout.
void add_field_tree(const Parameter& parameter, Json& entry);

// The same for the type of a variable.
void add_field_tree(const Field& layout, Json& entry);

// The value of kDescribedCodeKey, and the same out of a sidecar's outermost object.
Json describe_as_json(const DescribedCode& code);
DescribedCode read_described_code(ObjectReader& document);

// Takes the layouts out of a parameter's entry, if it has any.
void read_field_tree(ObjectReader& in, SidecarParameter& parameter);

// Reports what is missing or contradictory.
Field read_field(ObjectReader& in);

}  // namespace kernspect
