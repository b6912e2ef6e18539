// How two field trees of one parameter or variable differ. Members are paired by name, through bases and
// anonymous members, because a swap of two floats leaves every offset and type in the tree as it was.
#pragma once

#include "model/field.hpp"

namespace kernspect {

struct FieldChange {
  std::string_view kind;  // "field_" and then moved, resized, retyped, added, removed or renamed
  bool is_breaking = false;
  std::string message;  // "'params.dt' moved from offset 24 to 28"
};

// `path` names the root. What pointers point to is compared too, where both trees have it.
std::vector<FieldChange> compare_fields(const Field& old, const Field& now, const std::string& path);

// The first way in which the device reads other bytes than the host writes, as a clause such as "'p.dt' is at
// offset 24 on the host but 28 on the device". Names and signs may differ, since no byte depends on them.
std::optional<std::string> find_disagreement(const Field& host, const Field& device, const std::string& path);

}  // namespace kernspect
