// Finds how two field trees of one parameter or variable differ. Comparing their layouts is not enough:
//
//   struct Params { float dt; float mass; };    // before
//   struct Params { float mass; float dt; };    // after
//
// Both have an f32 at offsets 0 and 4, yet an old caller now passes each value as the other. So members are
// paired by name, looking through base classes and anonymous members, and only those that are left over are
// paired by offset, as renamings.
#pragma once

#include "model/field.hpp"

namespace kernspect {

struct FieldChange {
  std::string_view kind;  // "field_" and then moved, resized, retyped, added, removed or renamed
  bool is_breaking = false;
  std::string message;  // "'params.dt' moved from offset 24 to 28"
};

// Returns each difference between two versions of a type. `path` names the root in messages. The targets of
// pointers are compared too, where both trees have them.
std::vector<FieldChange> compare_fields(const Field& old, const Field& now, const std::string& path);

// Returns the first way in which the device reads other bytes than the host writes, as a clause such as
// "'p.dt' is at offset 24 on the host but 28 on the device". Names and signs may differ, since no byte
// depends on them.
std::optional<std::string> find_disagreement(const Field& host, const Field& device, const std::string& path);

}  // namespace kernspect
