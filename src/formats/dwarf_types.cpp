#include "formats/dwarf_types.hpp"

#include <dwarf.h>

#include <algorithm>
#include <bit>

#include "base/limits.hpp"
#include "model/debug_types.hpp"

namespace kernspect {
namespace {

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(ErrorCode::InvalidFormat, {}, format, std::forward<Args>(args)...);
}

void check_depth(uint32_t depth) {
  if (depth > limits::kTypeDepth)
    throw Error(ErrorCode::LimitExceeded, {}, "a type is nested more than {} deep", limits::kTypeDepth);
}

uint32_t small(std::optional<uint64_t> value, std::string_view what) {
  if (!value || *value > UINT32_MAX) fail("the debug information gives no usable {}", what);
  return static_cast<uint32_t>(*value);
}

uint32_t asked_alignment(const Die& die) {
  const uint32_t alignment = small(die.number(DW_AT_alignment).value_or(1), "alignment");
  if (!std::has_single_bit(alignment)) fail("the debug information gives the alignment {}", alignment);
  return alignment;
}

// A type without its typedefs and qualifiers, and what those said.
struct Stripped {
  std::optional<Die> type;  // nothing for void
  uint32_t asked_alignment = 1;
  std::optional<bool> is_word_sized = {};
};

Stripped strip(const std::optional<Die>& written) {
  Stripped result{written};
  for (uint32_t depth = 0; result.type; ++depth) {
    check_depth(depth);
    const Die die = *result.type;
    const int tag = die.tag();
    if (!result.is_word_sized && (tag == DW_TAG_typedef || tag == DW_TAG_base_type))
      result.is_word_sized = is_word_sized(die.text(DW_AT_name));
    const bool is_alias = tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
                          tag == DW_TAG_restrict_type || tag == DW_TAG_template_alias ||
                          (tag == DW_TAG_enumeration_type && die.has(DW_AT_type));
    if (!is_alias && !die.has(DW_AT_signature)) break;
    result.asked_alignment = std::max(result.asked_alignment, asked_alignment(die));
    result.type = die.reference(is_alias ? DW_AT_type : DW_AT_signature);
  }
  return result;
}

// What the typedefs of a member's type, or of its elements' type, ask for.
uint32_t alignment_asked_of(const Die& owner, uint32_t depth) {
  check_depth(depth);
  const Stripped stripped = strip(owner.reference(DW_AT_type));
  const bool is_array = stripped.type && stripped.type->tag() == DW_TAG_array_type;
  return std::max(stripped.asked_alignment, is_array ? alignment_asked_of(*stripped.type, depth + 1) : 1);
}

std::string spell(const std::optional<Die>& type, uint32_t depth) {
  if (!type) return "void";
  check_depth(depth);
  const auto inner = [&] { return spell(type->reference(DW_AT_type), depth + 1); };
  switch (type->tag()) {
    case DW_TAG_const_type: return inner() + " const";
    case DW_TAG_volatile_type: return inner() + " volatile";
    case DW_TAG_restrict_type: return inner();
    case DW_TAG_pointer_type: return inner() + "*";
    case DW_TAG_reference_type: return inner() + "&";
    case DW_TAG_rvalue_reference_type: return inner() + "&&";
    case DW_TAG_array_type: return inner() + "[]";
    case DW_TAG_subroutine_type: return "function";
    default: return type->has(DW_AT_name) ? std::string(type->text(DW_AT_name)) : "unnamed type";
  }
}

Field read_base_type(const Die& type) {
  return base_type_field(type.number(DW_AT_encoding).value_or(0), small(type.number(DW_AT_byte_size), "size"),
                         type.text(DW_AT_name));
}

bool is_virtual(const Die& member) {
  return member.number(DW_AT_virtuality).value_or(0) != 0 ||
         (member.has(DW_AT_artificial) && member.text(DW_AT_name).starts_with("_vptr"));
}

}  // namespace

void DwarfTypes::add_probe(const Die& probe) {
  for (const Die& member : probe.children()) {
    const uint64_t offset = member.number(DW_AT_data_member_location).value_or(0);
    if (member.tag() != DW_TAG_member || !std::has_single_bit(offset) || offset > UINT32_MAX) continue;
    const Stripped stripped = strip(member.reference(DW_AT_type));
    if (stripped.type && stripped.asked_alignment == 1)
      probed_[stripped.type->identity()] = static_cast<uint32_t>(offset);
  }
}

Field DwarfTypes::read_type_of(const Die& owner) {
  return read(owner.reference(DW_AT_type), 0);
}

Field DwarfTypes::read(const std::optional<Die>& written, uint32_t depth) {
  check_depth(depth);
  if (++fields_read_ > limits::kTypeFields)
    throw Error(ErrorCode::LimitExceeded, {}, "the parameters have more than {} fields", limits::kTypeFields);
  const Stripped stripped = strip(written);
  if (!stripped.type) fail("the debug information gives a parameter or a member no type");
  Field field = read_bare(*stripped.type, depth);
  if (field.kind != FieldKind::Array || written->tag() != DW_TAG_array_type)
    field.cpp_type = spell(written, 0);
  field.is_word_sized = field.kind == FieldKind::Scalar && stripped.is_word_sized.value_or(false);
  return field;
}

Field DwarfTypes::read_bare(const Die& type, uint32_t depth) {
  switch (type.tag()) {
    case DW_TAG_base_type: return read_base_type(type);
    case DW_TAG_pointer_type: return read_pointer(type);
    case DW_TAG_array_type: return read_array(type, depth);
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type: return read_record(type, depth);
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type: return reference_field(pointer_size_);
    case DW_TAG_unspecified_type:
      if (type.text(DW_AT_name) == "decltype(nullptr)") return pointer_field(pointer_size_, std::nullopt);
      break;
    case DW_TAG_ptr_to_member_type: {
      const std::optional<Die> member = strip(type.reference(DW_AT_type)).type;
      const bool is_function = member && member->tag() == DW_TAG_subroutine_type;
      return unsupported_field(std::string(kMemberPointer), pointer_size_ * (is_function ? 2 : 1));
    }
    default: break;
  }
  fail("the layout of {} is not in the debug information", spell(type, 0));
}

Field DwarfTypes::read_pointer(const Die& type) const {
  const std::optional<Die> target = strip(type.reference(DW_AT_type)).type;
  const bool is_to_scalar = target && target->tag() == DW_TAG_base_type;
  return pointer_field(pointer_size_, is_to_scalar ? read_base_type(*target).type : std::nullopt);
}

Field DwarfTypes::read_array(const Die& type, uint32_t depth) {
  std::vector<uint64_t> counts;
  for (const Die& range : type.children()) {
    const std::optional<uint64_t> last = range.number(DW_AT_upper_bound);
    counts.push_back(range.number(DW_AT_count).value_or(last ? *last + 1 : 0));
  }
  if (counts.empty() || counts.size() > limits::kTypeDepth)
    fail("the debug information gives an array no shape");
  Field field = read(type.reference(DW_AT_type), depth + static_cast<uint32_t>(counts.size()));
  if (type.has(DW_AT_GNU_vector)) {
    const uint32_t size = small(type.number(DW_AT_byte_size).value_or(counts[0] * field.size), "vector size");
    return sequence_field(std::move(field), counts[0], size);
  }
  for (auto count = counts.rbegin(); count != counts.rend(); ++count)
    field = sequence_field(std::move(field), *count);
  return field;
}

Field DwarfTypes::read_member(const Die& member, uint32_t depth) {
  Field field = read(member.reference(DW_AT_type), depth + 1);
  field.is_base = member.tag() == DW_TAG_inheritance;
  field.name = member.text(DW_AT_name);
  // A member of a union, or a bit-field, may have no location.
  if (member.has(DW_AT_data_member_location))
    field.offset = small(member.number(DW_AT_data_member_location), "member offset");
  if (!member.has(DW_AT_bit_size)) return field;
  const uint32_t size = small(member.number(DW_AT_bit_size), "bit-field size");
  // Before DWARF 5, bits were counted from the most significant end of a storage unit.
  const uint64_t unit_end = (field.offset + member.number(DW_AT_byte_size).value_or(field.size)) * 8;
  const std::optional<uint64_t> from_top = member.number(DW_AT_bit_offset);
  const uint64_t position = from_top ? unit_end - *from_top - size
                                     : member.number(DW_AT_data_bit_offset).value_or(field.offset * 8ULL);
  place_bit_field(field, small(position, "bit-field position"), size);
  return field;
}

Alignment DwarfTypes::alignment_of(const Die& type, const Field& record, uint32_t most_asked) const {
  if (const auto probe = probed_.find(type.identity()); probe != probed_.end())
    return Alignment::exactly(probe->second);
  const Alignment bounds = bound_alignment(record, most_asked);
  if (!type.has(DW_AT_alignment)) return bounds;
  const uint32_t stated = asked_alignment(type);
  if (trusts_stated_alignments_) return Alignment::exactly(stated);
  return {std::max(stated, bounds.least), std::max(stated, bounds.most)};
}

Field DwarfTypes::read_record(const Die& type, uint32_t depth) {
  if (type.has(DW_AT_declaration))
    fail("the debug information only declares {}; compile with -fstandalone-debug", spell(type, 0));
  Field record{.kind = type.tag() == DW_TAG_union_type ? FieldKind::Union : FieldKind::Struct,
               .size = small(type.number(DW_AT_byte_size), "size")};
  uint32_t most_asked = 1;
  for (const Die& member : type.children()) {
    if (is_virtual(member)) return unsupported_field(std::string(kVirtualClass), record.size);
    const bool is_stored = member.tag() == DW_TAG_inheritance ||
                           (member.tag() == DW_TAG_member && !member.has(DW_AT_declaration));
    if (!is_stored) continue;
    if (!fits_in(record.fields.emplace_back(read_member(member, depth)), record))
      fail("the debug information puts a member outside {}", spell(type, 0));
    most_asked = std::max({most_asked, asked_alignment(member), alignment_asked_of(member, 0)});
  }
  record.alignment = alignment_of(type, record, most_asked);
  return record;
}

}  // namespace kernspect
