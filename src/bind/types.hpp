// Field trees, turned into types that any language can declare.
//
// A tree repeats a struct wherever it is used, and has much that only C++ can say. Here each type exists
// once, and a record is a flat list of members at exact offsets:
//
//   struct Head { int id; };                      Job, 12 bytes:  id    s32 at 0
//   struct Job : Head {                                           f     f32 at 4
//     union { float f; int i; };          ->                      i     s32 at 4
//     unsigned low : 3;                                           low   u32 at 8, bits 0 to 2
//   };
//
// Bases and anonymous members give up their members to the record, so members may overlap. What has no known
// meaning, such as a reference, becomes an array of bytes.
#pragma once

#include <deque>
#include <map>

#include "model/kernel.hpp"

namespace kernspect::binding {

struct Type;

struct Member {
  std::string name;  // as in the source, so it may be empty, repeated or no identifier at all
  const Type* type = nullptr;
  uint64_t offset = 0;
  std::optional<BitRange> bits = {};
  std::string note = {};  // why it is only bytes

  // Both count from the start of its record.
  uint64_t first_bit() const { return offset * 8 + (bits ? bits->offset : 0); }
  uint64_t end_bit() const;
};

enum class TypeKind : uint8_t { Scalar, Enum, Pointer, Array, Record };

struct Type {
  TypeKind kind = TypeKind::Scalar;
  uint64_t size = 0;
  ScalarType scalar = ScalarType::U8;  // of a scalar or an enum
  std::string name = {};               // of an enum or a record, as in the source
  std::vector<Enumerator> enumerators = {};

  const Type* element = nullptr;  // of an array, or of a pointer where it is known
  uint64_t count = 0;
  bool points_to_const = false;

  std::vector<Member> members = {};
  uint32_t alignment = 1;  // that a record is known to have at least
  bool is_union = false;
  bool is_opaque = false;  // The record's fields are unknown.

  // Returns the type of the elements of an array of any rank, or else this type itself.
  const Type& innermost() const { return kind == TypeKind::Array ? element->innermost() : *this; }
};

// Returns an enumerator's value in decimal, as its enum's type holds it.
std::string value_of(const Enumerator& enumerator, const Type& type);

// Owns the types. They keep their addresses, even if the table is moved.
class TypeTable {
 public:
  // Returns the type of `field`, which is never null. An unnamed record or enum takes `hint` as its name.
  const Type* add(const Field& field, const std::string& hint);

  // Returns what `pointer` points to, or null if that is unknown or cannot be declared.
  const Type* add_pointee(const Field& pointer, const std::string& hint);

  const Type* add_scalar(ScalarType type);
  const Type* add_array(const Type* element, uint64_t count);

  // Returns a record of bytes, whose only members are the pointers that the code was seen to use.
  const Type* add_opaque(const std::string& name, uint64_t size, const std::vector<PointerField>& pointers,
                         uint32_t pointer_size);

  // Returns a record whose one member, at its start, is `array`.
  const Type* add_wrapper(const std::string& name, uint64_t size, uint32_t alignment, const Type* array);

  // Returns all types. Each comes after those that it mentions.
  const std::deque<Type>& all() const { return types_; }

 private:
  const Type* add_bytes(uint64_t size) { return add_array(add_scalar(ScalarType::U8), size); }
  const Type* add_number(const Field& field, const std::string& hint);
  const Type* add_pointer(uint64_t size, const Type* element, bool points_to_const);
  const Type* add_record(const Field& field, const std::string& hint);
  void add_members(const Field& field, uint64_t start, const std::string& base, Type& record,
                   std::vector<std::string>& bases);
  const Type* keep(Type type);

  std::deque<Type> types_;
  std::map<std::string, std::vector<Type*>> by_shape_;
};

}  // namespace kernspect::binding
