#include "model/typed_parameter.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/source_kernel.hpp"

namespace kernspect {
namespace {

// An address may be kept in an integer, in a union, or in the bytes of an array.
bool may_hold_address(const std::optional<FieldSpot>& found, uint32_t offset) {
  if (!found) return false;
  const Field& field = *found->field;
  if (found->is_in_union || field.kind == FieldKind::Unsupported) return true;
  if (field.kind == FieldKind::Pointer) return found->offset == offset;
  const bool is_integer = !field.type || !is_float(*field.type);
  return is_integer && (field.size >= sizeof(uint64_t) || found->path.ends_with(']'));
}

void add_pointer_fields(Parameter& parameter, const Field& layout) {
  std::map<uint32_t, PointerField> by_offset;
  for (const PointerField& found : parameter.pointer_fields) by_offset.emplace(found.offset, found);
  for (const PointerField& declared : find_pointer_fields(layout)) {
    PointerField& merged =
        by_offset.try_emplace(declared.offset, PointerField{.offset = declared.offset}).first->second;
    const std::optional<FieldSpot> found = find_field_at(layout, declared.offset, "");
    if (!found || found->field->kind != FieldKind::Pointer) continue;
    const Field* pointer = found->field;
    if (const std::optional<ScalarType> element = declared_pointee(*pointer)) {
      merged.element_type = element;
      merged.element_proof = ElementProof::Type;
    } else if (!pointer->fields.empty() && uniform_type(pointer->fields.front()) != merged.element_type) {
      // What the code does with one member of a struct says nothing of the whole buffer.
      merged.element_type.reset();
      merged.element_proof = ElementProof::None;
    }
  }
  parameter.pointer_fields.clear();
  for (const auto& [offset, field] : by_offset) parameter.pointer_fields.push_back(field);
}

void declare_pointer(Parameter& parameter, const Field& layout, Source source) {
  if (!parameter.is_pointer.is(true) || parameter.is_pointer.source() == Source::Inferred)
    parameter.is_pointer = {true, source};
  parameter.type = {};
  const bool is_declared = parameter.element_type && parameter.element_type.source() != Source::Inferred;
  if (is_declared) return;
  parameter.element_proof = ElementProof::None;
  const std::optional<ScalarType> element = declared_pointee(layout);
  parameter.element_type = element ? Fact(*element, source) : Fact<ScalarType>();
}

void declare_scalar(Parameter& parameter, const Field& layout, Source source) {
  const bool is_used_as_address =
      parameter.is_pointer.is(true) || (!parameter.is_pointer && parameter.alignment);
  if (is_used_as_address) {
    // It is an integer by its type and an address by its use, so either may be passed.
    parameter.is_pointer = {};
  } else if (!parameter.is_pointer.is(false) || parameter.is_pointer.source() == Source::Inferred) {
    parameter.is_pointer = {false, source};
    parameter.direction = {};
  }
  // Like PTX, a signless type says nothing of the sign.
  if (layout.type && !parameter.knows_sign())
    parameter.type = {*layout.type, layout.is_signless ? Source::Ptx : source};
}

void declare_aggregate(Parameter& parameter, const Field& layout, Source source) {
  // Without types, a struct of one pointer looks like that pointer.
  if (parameter.pointer_fields.empty() && parameter.direction && !find_pointer_fields(layout).empty())
    parameter.pointer_fields = {{.direction = *parameter.direction}};
  if (!parameter.is_pointer.is(false)) parameter.is_pointer = {false, source};
  parameter.type = {};
  parameter.direction = {};
  parameter.element_type = {};
  parameter.alignment = {};
  add_pointer_fields(parameter, layout);
}

}  // namespace

std::optional<FieldSpot> find_field_at(const Field& root, uint32_t offset, std::string name) {
  return leaf_at({&root, 0, root.size, std::move(name)}, offset);
}

std::string describe_found(const std::optional<FieldSpot>& found) {
  return found ? fmt::format("'{}' is {}", found->path, found->field->cpp_type)
               : "its type has padding there";
}

std::optional<std::string> find_contradiction(const Field& layout, const Parameter& parameter,
                                              const std::string& name) {
  const auto differ = [&name](std::string_view by_type, std::string_view in_code) {
    return fmt::format("'{}' is {} by its type but {} in the code", name, by_type, in_code);
  };
  if (layout.size != parameter.size)
    return differ(count_of(layout.size, "byte"), count_of(parameter.size, "byte"));
  if (layout.kind == FieldKind::Unsupported) return std::nullopt;
  const bool is_real = layout.kind == FieldKind::Scalar && layout.type && is_float(*layout.type);
  if (is_real && parameter.is_pointer.is(true)) return differ(layout.cpp_type, "a pointer");
  // Compilers pass a float of less than 32 bits as an integer or as bytes.
  if (parameter.type && parameter.size >= sizeof(float) && !layout.is_record() && !layout.is_sequence() &&
      is_float(*parameter.type) != is_real)
    return differ(layout.cpp_type, to_string(*parameter.type));
  for (const PointerField& pointer : parameter.pointer_fields) {
    const std::optional<FieldSpot> found = find_field_at(layout, pointer.offset, name);
    if (may_hold_address(found, pointer.offset)) continue;
    return fmt::format("the code uses the word at byte {} of '{}' as a pointer, but {}", pointer.offset, name,
                       describe_found(found));
  }
  return std::nullopt;
}

void add_layout(Parameter& parameter, Field layout, Source source) {
  assert(layout.size == parameter.size);
  // A mangled name spells a type with its namespaces, and alike in builds with and without debug information.
  if (parameter.cpp_type.empty()) parameter.cpp_type = layout.cpp_type;
  layout.cpp_type = parameter.cpp_type;
  if (parameter.value_alignment && *parameter.value_alignment <= alignment_at(layout.size))
    layout.alignment = Alignment::exactly(*parameter.value_alignment);
  if (layout.kind == FieldKind::Pointer) {
    declare_pointer(parameter, layout, source);
  } else if (layout.kind == FieldKind::Scalar) {
    declare_scalar(parameter, layout, source);
  } else {
    declare_aggregate(parameter, layout, source);
  }
  parameter.layout = std::make_shared<const Field>(std::move(layout));
}

}  // namespace kernspect
