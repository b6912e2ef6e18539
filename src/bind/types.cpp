#include "bind/types.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace kernspect::binding {
namespace {

// Pointers of another width are declared as plain integers.
constexpr uint32_t kHostPointerBytes = 8;

std::string own_name(const Field& field, const std::string& hint) {
  if (!field.type_name.empty()) return field.type_name;
  // A struct with no name of its own may have a typedef's.
  std::string_view name = field.cpp_type;
  for (const std::string_view qualifier : {" const", " volatile", " const"}) {
    if (name.ends_with(qualifier)) name.remove_suffix(qualifier.size());
  }
  return name.empty() || name == "unnamed type" ? hint : std::string(name);
}

// A tree does not say what the pointers within a pointee point to, so one struct may be seen both with and
// without that. The shape of a member leaves it out, so that the two can still become one type.
std::string shape_of_member(const Type& type) {
  if (type.kind == TypeKind::Pointer) return "*";
  if (type.kind == TypeKind::Array) return fmt::format("{}[{}]", shape_of_member(*type.element), type.count);
  return fmt::format("{}", static_cast<const void*>(&type));
}

std::string shape_of(const Type& type) {
  const auto quoted = [](const std::string& name) { return fmt::format("{}:{}", name.size(), name); };
  std::string shape =
      fmt::format("{} {} {} {} {} {} {} {}", static_cast<int>(type.kind), type.size, to_string(type.scalar),
                  quoted(type.name), static_cast<const void*>(type.element), type.count, type.points_to_const,
                  type.is_union);
  for (const Enumerator& each : type.enumerators)
    shape += fmt::format(" {}={}", quoted(each.name), each.value);
  for (const Member& member : type.members) {
    shape += fmt::format(" {} {}-{} {}", quoted(member.name), member.first_bit(), member.end_bit(),
                         shape_of_member(*member.type));
  }
  return shape;
}

bool have_same_pointees(const Type& a, const Type& b) {
  return std::ranges::equal(a.members, b.members, [](const Member& first, const Member& second) {
    const Type* one = first.type->innermost().element;
    const Type* other = second.type->innermost().element;
    return one == other || one == nullptr || other == nullptr;
  });
}

bool is_usable_bit_field(const Field& field) {
  if (field.kind != FieldKind::Scalar || !field.type || is_float(*field.type)) return false;
  const uint32_t most = *field.type == ScalarType::Bool ? 1 : size_of(*field.type) * 8;
  return field.bits->size != 0 && field.bits->size <= most;
}

// An inherited member that another one hides is named after its base, as in `Head_id`.
void rename_hidden(std::vector<Member>& members, const std::vector<std::string>& bases) {
  std::map<std::string, size_t> counts;
  for (const Member& member : members) ++counts[member.name];
  for (size_t i = 0; i < members.size(); ++i) {
    if (!bases[i].empty() && counts[members[i].name] > 1) members[i].name.insert(0, bases[i] + "_");
  }
}

}  // namespace

uint64_t Member::end_bit() const {
  return first_bit() + (bits ? bits->size : type->size * 8);
}

std::string value_of(const Enumerator& enumerator, const Type& type) {
  const uint64_t unused = 64 - type.size * 8;
  const uint64_t at_top = static_cast<uint64_t>(enumerator.value) << unused;
  return is_signed_integer(type.scalar) ? std::to_string(static_cast<int64_t>(at_top) >> unused)
                                        : std::to_string(at_top >> unused);
}

const Type* TypeTable::keep(Type type) {
  std::vector<Type*>& alike = by_shape_[shape_of(type)];
  for (Type* known : alike) {
    if (!have_same_pointees(*known, type)) continue;
    known->alignment = std::max(known->alignment, type.alignment);
    return known;
  }
  return alike.emplace_back(&types_.emplace_back(std::move(type)));
}

const Type* TypeTable::add_scalar(ScalarType type) {
  return keep({.size = size_of(type), .scalar = type});
}

const Type* TypeTable::add_array(const Type* element, uint64_t count) {
  return keep({.kind = TypeKind::Array, .size = element->size * count, .element = element, .count = count});
}

const Type* TypeTable::add_pointer(uint64_t size, const Type* element, bool points_to_const) {
  if (size != kHostPointerBytes) return size == 4 ? add_scalar(ScalarType::U32) : add_bytes(size);
  return keep(
      {.kind = TypeKind::Pointer, .size = size, .element = element, .points_to_const = points_to_const});
}

const Type* TypeTable::add_pointee(const Field& pointer, const std::string& hint) {
  if (pointer.fields.empty()) return pointer.type ? add_scalar(*pointer.type) : nullptr;
  const Field* target = &pointer.fields.front();
  while (target->kind == FieldKind::Array) target = &target->fields.front();
  const bool is_unknown = target->kind == FieldKind::Scalar && !target->type;
  if (is_unknown || target->size == 0 || target->kind == FieldKind::Pointer ||
      target->kind == FieldKind::Unsupported)
    return nullptr;
  return add(*target, hint);
}

const Type* TypeTable::add_number(const Field& field, const std::string& hint) {
  if (!field.type || size_of(*field.type) != field.size) return add_bytes(field.size);
  const bool is_integer = !is_float(*field.type) && *field.type != ScalarType::Bool && field.size <= 8;
  if (field.enumerators.empty() || !is_integer) return add_scalar(*field.type);
  return keep({.kind = TypeKind::Enum,
               .size = field.size,
               .scalar = *field.type,
               .name = own_name(field, hint),
               .enumerators = field.enumerators});
}

const Type* TypeTable::add_wrapper(const std::string& name, uint64_t size, uint32_t alignment,
                                   const Type* array) {
  Type record{.kind = TypeKind::Record, .size = size, .name = name, .alignment = alignment};
  if (array->size != 0) record.members.push_back({"elements", array});
  return keep(std::move(record));
}

const Type* TypeTable::add_opaque(const std::string& name, uint64_t size,
                                  const std::vector<PointerField>& pointers, uint32_t pointer_size) {
  Type record{.kind = TypeKind::Record, .size = size, .name = name, .is_opaque = true};
  record.members.push_back({"bytes", add_bytes(size)});
  for (const PointerField& pointer : pointers) {
    if (uint64_t{pointer.offset} + pointer_size > size) continue;
    record.members.push_back({fmt::format("pointer_at_{}", pointer.offset),
                              add_pointer(pointer_size, nullptr, false), pointer.offset});
  }
  return keep(std::move(record));
}

// `bases` gets, for each member, the name of the base that it came from.
void TypeTable::add_members(const Field& field, uint64_t start, const std::string& base, Type& record,
                            std::vector<std::string>& bases) {
  for (const Field& inner : field.fields) {
    const uint64_t offset = start + inner.offset;
    if (inner.is_record() && (inner.is_base || inner.name.empty())) {
      add_members(inner, offset, inner.is_base ? own_name(inner, "base") : base, record, bases);
      continue;
    }
    // An empty member holds nothing, and may lie on top of its neighbour.
    if (inner.size == 0 || (inner.is_record() && inner.fields.empty())) continue;
    if (inner.bits && !is_usable_bit_field(inner)) continue;
    const Type* type = add(inner, record.name + "_" + inner.name);
    const Member member{inner.name, type, offset, inner.bits, inner.problem};
    if (type->size == 0 || member.end_bit() > record.size * 8) continue;
    record.members.push_back(member);
    bases.push_back(base);
  }
}

const Type* TypeTable::add_record(const Field& field, const std::string& hint) {
  Type record{.kind = TypeKind::Record,
              .size = field.size,
              .name = own_name(field, hint),
              .alignment = field.alignment.least,
              .is_union = field.kind == FieldKind::Union};
  std::vector<std::string> bases;
  add_members(field, 0, "", record, bases);
  rename_hidden(record.members, bases);
  return keep(std::move(record));
}

const Type* TypeTable::add(const Field& field, const std::string& hint) {
  if (field.size == 0) return add_bytes(0);
  switch (field.kind) {
    case FieldKind::Scalar: return add_number(field, hint);
    case FieldKind::Pointer: return add_pointer(field.size, add_pointee(field, hint), field.points_to_const);
    case FieldKind::Struct:
    case FieldKind::Union: return add_record(field, hint);
    case FieldKind::Unsupported: return add_bytes(field.size);
    case FieldKind::Array:
    case FieldKind::Vector: break;
  }
  const Type* array = add_array(add(field.fields.front(), hint), field.count);
  if (field.kind == FieldKind::Array && array->size == field.size) return array;
  // A vector of three elements is as large as one of four.
  return add_wrapper(own_name(field, hint), field.size, field.alignment.least, array);
}

}  // namespace kernspect::binding
