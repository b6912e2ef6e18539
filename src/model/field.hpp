// The layout of a source type, as a tree. To a GPU, a struct that is passed by value is only a number of
// bytes. Its tree lets us check a caller's members one by one, write bindings, and name the field that has
// changed. For `struct View { float* data; int size[2]; }` it is:
//
//   Struct, 16 bytes
//     "data"   Pointer to f32, at offset 0
//     "size"   Array of 2, at offset 8
//       Scalar s32
//
// A parameter or a variable is the root of such a tree.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/scalar_type.hpp"

namespace kernspect {

// An `Unsupported` field, such as a reference, is one that cannot cross from the host to a device.
enum class FieldKind : uint8_t { Scalar, Pointer, Struct, Union, Array, Vector, Unsupported };

std::string_view to_string(FieldKind kind);
std::optional<FieldKind> parse_field_kind(std::string_view text);

// What is known of a type's alignment. Debug information does not always tell a packed struct from a plain
// one, so this is a range.
struct Alignment {
  uint32_t least = 1;
  uint32_t most = uint32_t{1} << 31;

  static Alignment exactly(uint32_t bytes) { return {bytes, bytes}; }
  std::optional<uint32_t> value() const { return least == most ? std::optional(least) : std::nullopt; }
};

// The bits of a bit-field. `offset` counts from the least significant bit of the field's first byte.
struct BitRange {
  uint32_t offset = 0;
  uint32_t size = 0;

  bool operator==(const BitRange&) const = default;
};

struct Enumerator {
  std::string name;
  int64_t value = 0;  // An unsigned value of 2^63 or more wraps around.

  bool operator==(const Enumerator&) const = default;
};

struct Field {
  std::string name;  // empty for a base class, an element or an anonymous member
  FieldKind kind = FieldKind::Scalar;
  uint32_t offset = 0;  // within its parent
  uint32_t size = 0;    // of its type
  Alignment alignment;  // of its type, whatever a typedef or the parent asks for

  std::optional<ScalarType> type;  // of a scalar, or of what a pointer points to
  std::string cpp_type;
  // The name of the struct, union or enum itself, with no typedef or qualifier. Two types may share one.
  std::string type_name;
  std::vector<Enumerator> enumerators;
  std::string problem;  // what an Unsupported field is, such as "a reference"
  std::optional<BitRange> bits;
  bool is_base = false;
  uint32_t count = 0;          // of an array's or a vector's elements
  bool is_word_sized = false;  // an integer as wide as a pointer on every machine: long, size_t
  bool is_signless = false;    // an integer whose sign was not recorded, so `type` gives only its width
  bool points_to_const = false;

  // A record has its members here. An array or a vector has its one type of element, and so does a pointer
  // whose target is known.
  std::vector<Field> fields;

  bool is_record() const { return kind == FieldKind::Struct || kind == FieldKind::Union; }
  bool is_sequence() const { return kind == FieldKind::Array || kind == FieldKind::Vector; }
};

inline constexpr std::string_view kLongDouble = "a long double";
inline constexpr std::string_view kVirtualClass = "a class with virtual functions or bases";
inline constexpr std::string_view kMemberPointer = "a pointer to a member";

Field unsupported_field(std::string problem, uint32_t size = 0);
Field reference_field(uint32_t pointer_size);

// Returns how many of its parent's bytes a member touches. A base class leaves out the padding at its end,
// since later members may lie there.
uint32_t bytes_spanned(const Field& member);

bool fits_in(const Field& member, const Field& record);

// Returns the largest power of two that divides `offset`.
uint32_t alignment_at(uint32_t offset);

// Returns the path of `member`, given its parent's. A member with no name adds nothing.
std::string member_path(const std::string& path, const Field& member);

// Returns the type of the scalars in `field`, if they all have one type and leave no gap, as in a float4 or a
// float[3].
std::optional<ScalarType> uniform_type(const Field& field);

// Returns true if the same bytes mean the same in both. Names, signs and the targets of pointers do not
// count.
bool have_same_layout(const Field& a, const Field& b);

// Describes the first Unsupported part of `field`, as in "'s.next' is a reference, which cannot cross to the
// device".
std::optional<std::string> find_unsupported(const Field& field, const std::string& path);

// Returns the range of alignments that a record can have, judging by where its members lie. `most_asked` is
// the largest alignment that any of them was declared with.
Alignment bound_alignment(const Field& record, uint32_t most_asked);

}  // namespace kernspect
