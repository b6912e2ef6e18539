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

// Adds a parameter's field trees, the device's and perhaps the host's, to its entry.
// Requires: it has a layout.
void add_field_tree(const Parameter& parameter, Json& entry);

// Adds a variable's field tree to its entry.
void add_field_tree(const Field& layout, Json& entry);

// These two write the value of kDescribedCodeKey, and read it from a sidecar's outermost object.
Json describe_as_json(const DescribedCode& code);
DescribedCode read_described_code(ObjectReader& document);

// Takes the layouts out of a parameter's entry, if it has any.
void read_field_tree(ObjectReader& in, SidecarParameter& parameter);

// Reads one field, and reports through `in` what is missing or contradictory.
Field read_field(ObjectReader& in);

}  // namespace kernspect
