// Finds a part of a value in its field tree, by a path such as "bounds.low.x" or by a byte offset.
//
// Paths are those of C++ source. A base class or an anonymous member adds nothing to one, so its members
// count as members of the record around it.
#pragma once

#include <string_view>

#include "model/field.hpp"

namespace kernspect {

// One part of a parameter or a variable.
struct FieldSpot {
  const Field* field = nullptr;  // null where the tree is unknown
  uint32_t offset = 0;           // from the start of the whole value
  uint32_t size = 0;             // the bytes that it touches
  std::string path;              // "params.bounds.low"
  bool is_in_union = false;
};

// Requires: `member` is one of the record's own fields.
FieldSpot spot_of_member(const FieldSpot& record, const Field& member);

// Requires: `sequence` is an array or a vector, and has that element.
FieldSpot spot_of_element(const FieldSpot& sequence, uint32_t index);

// Returns the named members of a record, in order. With `first_of_unions`, a union gives only its first
// member, which is the one that C initialises by position.
std::vector<FieldSpot> named_members(const FieldSpot& record, bool first_of_unions = false);

// Follows a path such as "low.x" or "[2].x" from `start`. Throws ParameterMismatch if there is no such part.
FieldSpot follow_path(FieldSpot start, std::string_view path);

// Returns the scalar, pointer or unsupported field that has the byte at `offset`, or nothing for padding.
// Among the members of a union it prefers a pointer.
// Requires: the tree of `whole` is known.
std::optional<FieldSpot> leaf_at(const FieldSpot& whole, uint32_t offset);

// Returns true if `path` names `whole`, or a part of it.
bool is_within(std::string_view path, std::string_view whole);

// Returns a mask of the bits that a field owns in its byte number `index`. Only a bit-field owns fewer than
// all.
uint8_t bits_in_byte(const FieldSpot& spot, uint32_t index);

// Returns the type that a pointer's buffer is declared to hold. A plain char, or an enum such as std::byte,
// is how C++ spells memory of any type, so those give nothing.
std::optional<ScalarType> declared_pointee(const Field& pointer);

// Returns the size of what a pointer points to, or 0 if that is unknown.
uint32_t pointee_size(const Field& pointer);

}  // namespace kernspect
