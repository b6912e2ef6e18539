// The layout of a source type, as a tree. A parameter is the root of one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/scalar_type.hpp"

namespace kernspect {

// `Unsupported` cannot cross from the host to a device.
enum class FieldKind : uint8_t { Scalar, Pointer, Struct, Union, Array, Vector, Unsupported };

std::string_view to_string(FieldKind kind);
std::optional<FieldKind> parse_field_kind(std::string_view text);

// Debug information does not always tell a packed struct from a plain one, so this is a range.
struct Alignment {
  uint32_t least = 1;
  uint32_t most = uint32_t{1} << 31;

  static Alignment exactly(uint32_t bytes) { return {bytes, bytes}; }
  std::optional<uint32_t> value() const { return least == most ? std::optional(least) : std::nullopt; }
};

// Counted from the least significant bit of the field's first byte.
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
  std::string problem;  // what an unsupported one is: "a reference"
  std::optional<BitRange> bits;
  bool is_base = false;
  uint32_t count = 0;          // of an array's or a vector's elements
  bool is_word_sized = false;  // an integer as wide as a pointer on every machine: long, size_t
  bool is_signless = false;    // an integer whose sign was not recorded, so `type` gives only its width
  bool points_to_const = false;

  // The members; or the one element of an array, a vector or, where it is known, a pointer.
  std::vector<Field> fields;

  bool is_record() const { return kind == FieldKind::Struct || kind == FieldKind::Union; }
  bool is_sequence() const { return kind == FieldKind::Array || kind == FieldKind::Vector; }
};

inline constexpr std::string_view kLongDouble = "a long double";
inline constexpr std::string_view kVirtualClass = "a class with virtual functions or bases";
inline constexpr std::string_view kMemberPointer = "a pointer to a member";

Field unsupported_field(std::string problem, uint32_t size = 0);
Field reference_field(uint32_t pointer_size);

// The bytes of its parent that it has a part of. A base class leaves out the padding at its end.
uint32_t bytes_spanned(const Field& member);

bool fits_in(const Field& member, const Field& record);

// The largest alignment that `offset` has.
uint32_t alignment_at(uint32_t offset);

// `path`, followed by the way to `member` within it.
std::string member_path(const std::string& path, const Field& member);

// The type of every scalar in `field`, if they all have one and fill it, as in a float4 or a float[3].
std::optional<ScalarType> uniform_type(const Field& field);

// Whether the same bytes mean the same in both. Names, and what pointers point to, do not count.
bool have_same_layout(const Field& a, const Field& b);

// "'s.next' is a reference, which cannot cross to the device", for the first such part of `field`.
std::optional<std::string> find_unsupported(const Field& field, const std::string& path);

// What a record's members show of its alignment. `most_asked` is the most that any of them was declared with.
Alignment bound_alignment(const Field& record, uint32_t most_asked);

}  // namespace kernspect
