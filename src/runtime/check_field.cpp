#include "runtime/check_field.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "runtime/check_argument.hpp"
#include "runtime/check_elements.hpp"
#include "runtime/check_rules.hpp"

namespace kernspect {
namespace {

void add_use(const PointerField& use, Parameter& field) {
  field.direction = {use.direction, Source::Inferred};
  if (use.alignment) field.alignment = {*use.alignment, Source::Inferred};
  if (use.element_type) field.element_type = {*use.element_type, Source::Inferred};
  field.element_proof = use.element_proof;
}

// Sets the element type of `field` from what its pointer is declared to point to. An array of float4 is
// usually passed as f32, but may also be records or bytes. The rules for an inferred type allow just that, so
// a struct whose scalars are all alike counts as inferred.
void add_pointee(const Field& pointer, Parameter& field) {
  if (const std::optional<ScalarType> declared = declared_pointee(pointer)) {
    field.element_type = {*declared, Source::Dwarf};
  } else if (!pointer.fields.empty() && pointer.fields.front().kind != FieldKind::Scalar) {
    const std::optional<ScalarType> common = uniform_type(pointer.fields.front());
    field.element_type = common ? Fact(*common, Source::Inferred) : Fact<ScalarType>();
    field.element_proof = ElementProof::Type;
  }
}

}  // namespace

Parameter parameter_for(const Parameter& whole, const FieldSpot& spot) {
  if (spot.field == nullptr && spot.size == whole.size && spot.path == name_of(whole)) return whole;
  Parameter field{.index = whole.index, .size = spot.size, .name = {spot.path, Source::Dwarf}};
  const auto use = std::ranges::find(whole.pointer_fields, spot.offset, &PointerField::offset);
  if (use != whole.pointer_fields.end()) add_use(*use, field);
  if (spot.field == nullptr) return field;
  const Field& declared = *spot.field;
  field.size = declared.size;
  field.cpp_type = declared.cpp_type;
  field.layout = {whole.layout, &declared};
  if (declared.kind == FieldKind::Pointer) {
    field.is_pointer = {true, Source::Dwarf};
    add_pointee(declared, field);
    return field;
  }
  // An integer that the code uses as an address takes a buffer too, and so may a reference.
  const bool is_scalar = declared.kind == FieldKind::Scalar;
  if (is_scalar ? use == whole.pointer_fields.end() : declared.kind != FieldKind::Unsupported)
    field.is_pointer = {false, Source::Dwarf};
  if (is_scalar && declared.type)
    field.type = {*declared.type, declared.is_signless ? Source::Ptx : Source::Dwarf};
  return field;
}

Argument resolve_enumerator(const Kernel& kernel, const Parameter& field, const Argument& value) {
  if (value.kind != ArgumentKind::Enumerator) return value;
  const std::string_view given = as_text(value.bytes);
  const std::string_view name = given.substr(given.find_last_of(':') + 1);
  std::vector<std::string> names;
  for (const Enumerator& each :
       field.layout ? std::span(field.layout->enumerators) : std::span<Enumerator>()) {
    names.push_back(each.name);
    if (each.name != name) continue;
    const bool has_wrapped = each.value < 0 && field.type.is(ScalarType::U64);
    return Argument::of_integer(has_wrapped ? __int128{static_cast<uint64_t>(each.value)} : each.value);
  }
  if (names.empty()) return value;
  refuse(kernel, fmt::format("{} has no enumerator '{}'; it has {}", label_of(field), printable(given),
                             printable(join(names, ", "))));
}

unsigned __int128 check_bit_field(const Kernel& kernel, const Parameter& whole, const FieldSpot& spot,
                                  const Argument& value) {
  Parameter field = parameter_for(whole, spot);
  Argument number = resolve_enumerator(kernel, field, value);
  // A bit-field has no width that a typed integer could match.
  if (number.kind == ArgumentKind::Scalar && number.type && !is_float(*number.type))
    number.kind = ArgumentKind::Integer;
  if (number.kind != ArgumentKind::Integer) {
    refuse(kernel, fmt::format("{} is a bit-field, so it must be a whole number, but is {}", label_of(field),
                               describe(value)));
  }
  const uint32_t width = std::clamp(spot.field->bits.value_or(BitRange{}).size, 1U, 126U);
  const bool is_signed = field.type && is_signed_integer(*field.type);
  const __int128 half = __int128{1} << (width - 1);
  const __int128 lowest = is_signed || !field.knows_sign() ? -half : 0;
  const __int128 highest = is_signed && field.knows_sign() ? half - 1 : 2 * half - 1;
  if (number.integer < lowest || number.integer > highest) {
    refuse(kernel, fmt::format("{} is out of range: with {} it holds {} to {}, not {}", label_of(field),
                               count_of(width, "bit"), lowest, highest, number.integer));
  }
  return static_cast<unsigned __int128>(number.integer);
}

void check_contents(const Kernel& kernel, const Parameter& whole, const FieldSpot& spot,
                    const Argument& array) {
  Parameter field = parameter_for(whole, spot);
  check_view(kernel, field, array);
  const std::optional<ScalarType> type =
      spot.field != nullptr ? uniform_type(*spot.field) : field.type.value();
  field.element_type = type ? Fact(*type, Source::Dwarf) : Fact<ScalarType>();
  field.is_element_signless = true;
  const bool is_bytes = array.other == OtherElement::Record || array.type == ScalarType::U8;
  const bool is_pairs = (array.other == OtherElement::ComplexF32 && type == ScalarType::F32) ||
                        (array.other == OtherElement::ComplexF64 && type == ScalarType::F64);
  if (type && !is_bytes && !is_pairs && fit_of_elements(field, array) == ElementFit::Wrong) {
    refuse(kernel, fmt::format("{0} holds {1}, but is given {2}; convert it to {1}", label_of(field),
                               to_string(*type), describe(array)));
  }
  if (array.size == spot.size) return;
  refuse(kernel, fmt::format("{} has {}, but the array for it has {}", label_of(field),
                             count_of(spot.size, "byte"), array.size));
}

}  // namespace kernspect
