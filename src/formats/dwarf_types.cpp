#include "formats/dwarf_types.hpp"

#include <dwarf.h>

#include <algorithm>
#include <bit>

#include "base/limits.hpp"
#include "model/cpp_name.hpp"
#include "model/debug_types.hpp"

namespace kernspect {
namespace {

// How nvcc starts the name of a base that lacks the padding at its end.
constexpr std::string_view kUnpaddedPrefix = "__SO__";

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
  bool is_const = false;
};

Stripped strip(const std::optional<Die>& written, bool stops_at_enum = false) {
  Stripped result{written};
  for (uint32_t depth = 0; result.type; ++depth) {
    check_depth(depth);
    const Die die = *result.type;
    const int tag = die.tag();
    if (!result.is_word_sized && (tag == DW_TAG_typedef || tag == DW_TAG_base_type))
      result.is_word_sized = is_word_sized(die.text(DW_AT_name));
    result.is_const |= tag == DW_TAG_const_type;
    const bool is_alias = tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
                          tag == DW_TAG_restrict_type || tag == DW_TAG_template_alias ||
                          (tag == DW_TAG_enumeration_type && die.has(DW_AT_type) && !stops_at_enum);
    if (!is_alias && !die.has(DW_AT_signature)) break;
    result.asked_alignment = std::max(result.asked_alignment, asked_alignment(die));
    result.type = die.reference(is_alias ? DW_AT_type : DW_AT_signature);
  }
  return result;
}

// Returns the alignment that the typedefs of a member's type, or of its elements' type, ask for.
uint32_t alignment_asked_of(const Die& owner, uint32_t depth) {
  check_depth(depth);
  const Stripped stripped = strip(owner.reference(DW_AT_type));
  const bool is_array = stripped.type && stripped.type->tag() == DW_TAG_array_type;
  return std::max(stripped.asked_alignment, is_array ? alignment_asked_of(*stripped.type, depth + 1) : 1);
}

// Returns a name as the source has it, or "" for a type that has none there.
std::string name_in_source(const Die& die) {
  std::string name(die.text(DW_AT_name));
  const bool is_numbered = name.size() > 3 && name.starts_with("__C") && name[3] >= '0' && name[3] <= '9';
  if (is_numbered) return "";
  if (name.starts_with(kUnpaddedPrefix)) name = "_Z" + name.substr(kUnpaddedPrefix.size());
  name = demangle_data_name(name).value_or(name);
  return name.ends_with('}') ? "" : name;  // as in "f()::{lambda()#1}" and "S::{unnamed type#1}"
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
    default: break;
  }
  const std::string name = name_in_source(*type);
  return name.empty() ? "unnamed type" : name;
}

Field read_base_type(const Die& type) {
  return base_type_field(type.number(DW_AT_encoding).value_or(0), small(type.number(DW_AT_byte_size), "size"),
                         type.text(DW_AT_name));
}

bool is_virtual(const Die& member) {
  return member.number(DW_AT_virtuality).value_or(0) != 0 || member.text(DW_AT_name) == "__vptr" ||
         (member.has(DW_AT_artificial) && member.text(DW_AT_name).starts_with("_vptr"));
}

// Returns the float type that a struct such as `__half` stands for. Each is a struct around an integer, so
// only its name tells.
std::optional<ScalarType> float_in_struct(std::string_view name) {
  if (name == "__half") return ScalarType::F16;
  if (name == "__nv_bfloat16" || name == "__hip_bfloat16" || name == "hip_bfloat16") return ScalarType::BF16;
  if (name == "__nv_fp8_e4m3") return ScalarType::E4M3;
  return name == "__nv_fp8_e5m2" ? std::optional(ScalarType::E5M2) : std::nullopt;
}

// nvcc calls the member that stands for a base "__b_" and then the base's mangled name.
bool is_lowered_base(std::string_view name) {
  return name.starts_with("__b_") && demangle_data_name("_Z" + std::string(name.substr(4)));
}

// Returns true if a scalar of the record, or of one of its bases, would be misaligned in an array of such
// records.
bool shows_packing(const Field& record, uint32_t start, uint32_t stride) {
  return std::ranges::any_of(record.fields, [=](const Field& member) {
    if (member.is_base) return shows_packing(member, start + member.offset, stride);
    return !member.bits && !member.is_record() &&
           ((start + member.offset) | stride) % member.alignment.least != 0;
  });
}

// Returns true if a whole byte lies between two members, or between the last one and `limit`.
bool has_gap_before(const Field& record, uint64_t limit) {
  uint64_t end = 0;
  for (const Field& member : record.fields) {
    if (member.offset > end) return true;
    const uint64_t size = member.bits ? (member.bits->offset + member.bits->size + 7) / 8 : member.size;
    end = std::max(end, member.offset + size);
  }
  return end < limit;
}

// Returns true if the record has a gap among its members, and lacks the padding that would usually end it.
bool is_gapped_and_unpadded(const Field& record) {
  const auto wants_padding = [&](const Field& member) { return record.size % member.alignment.least != 0; };
  return has_gap_before(record, 0) && std::ranges::any_of(record.fields, wants_padding);
}

// Returns true for a record that is one member and nothing else. If that member shrinks, so does the record,
// so it cannot hide the difference.
bool is_wrapper(const Field& field) {
  return field.is_record() && field.fields.size() == 1 && field.fields[0].size == field.size;
}

// Returns true if nvcc's code may lay `field` out more tightly than its debug information says.
//
// In a packed struct, nvcc's code closes the gaps of a base class too, but its debug information keeps them.
// Nothing records that a struct is packed, so any that has such a base and no gap of its own is in doubt. As
// a whole parameter it would show itself by its size, but the padding of a record around it can hide that.
bool may_hide_packing(const Field& field) {
  if (field.kind == FieldKind::Array || is_wrapper(field))
    return std::ranges::any_of(field.fields, may_hide_packing);
  const auto is_at_risk = [](const Field& member) {
    return member.is_base && (is_gapped_and_unpadded(member) || may_hide_packing(member));
  };
  return field.is_record() && !has_gap_before(field, field.size) &&
         std::ranges::any_of(field.fields, is_at_risk);
}

Enumerator read_enumerator(const Die& die) {
  const std::string name = name_in_source(die);
  const size_t scope = name.rfind("::");
  const auto bits = static_cast<int64_t>(die.number(DW_AT_const_value).value_or(0));
  return {scope == std::string::npos ? name : name.substr(scope + 2),
          die.signed_number(DW_AT_const_value).value_or(bits)};
}

}  // namespace

std::vector<Die> formal_parameters(const Die& function) {
  std::vector<Die> parameters;
  for (const Die& child : function.children()) {
    if (child.tag() == DW_TAG_unspecified_parameters) fail("it takes a variable number of arguments");
    if (child.tag() == DW_TAG_formal_parameter) parameters.push_back(child);
    if (child.tag() != DW_TAG_GNU_formal_parameter_pack) continue;
    for (const Die& member : child.children()) parameters.push_back(member);
  }
  return parameters;
}

void DwarfTypes::add_probe(const Die& probe) {
  for (const Die& member : probe.children()) {
    const uint64_t offset = member.number(DW_AT_data_member_location).value_or(0);
    if (member.tag() != DW_TAG_member || !std::has_single_bit(offset) || offset > UINT32_MAX) continue;
    const Stripped stripped = strip(member.reference(DW_AT_type));
    if (stripped.type && stripped.asked_alignment == 1)
      probed_[stripped.type->identity()] = static_cast<uint32_t>(offset);
  }
}

Field DwarfTypes::read_type_of(const Die& owner, bool strips_reference) {
  const std::optional<Die> type = owner.reference(DW_AT_type);
  const bool strips = strips_reference && type && type->tag() == DW_TAG_reference_type;
  return read(strips ? type->reference(DW_AT_type) : type, 0);
}

void DwarfTypes::count_fields(uint64_t count) {
  uint64_t& counter = target_limit_ ? target_fields_read_ : fields_read_;
  if ((counter += count) > target_limit_.value_or(limits::kTypeFields))
    throw Error(ErrorCode::LimitExceeded, {}, "the types have more than {} fields", limits::kTypeFields);
}

Field DwarfTypes::read(const std::optional<Die>& written, uint32_t depth) {
  check_depth(depth);
  count_fields(1);
  const Stripped stripped = strip(written, is_detailed_);
  if (!stripped.type) fail("the debug information gives a parameter or a member no type");
  Field field = read_bare(*stripped.type, depth);
  if (field.kind != FieldKind::Array || written->tag() != DW_TAG_array_type)
    field.cpp_type = spell(written, 0);
  // A long name takes the memory of several fields.
  count_fields((field.cpp_type.size() + field.type_name.size()) / sizeof(Field));
  field.is_word_sized =
      !is_detailed_ && field.kind == FieldKind::Scalar && stripped.is_word_sized.value_or(false);
  return field;
}

Field DwarfTypes::read_bare(const Die& type, uint32_t depth) {
  switch (type.tag()) {
    case DW_TAG_base_type:
      // nvcc describes the host's 16 bytes, but its code gives one 8, which moves all that follows.
      if (is_from_nvcc_ && read_base_type(type).problem == kLongDouble)
        fail("it holds a long double, which nvcc does not lay out as its debug information says");
      return read_base_type(type);
    case DW_TAG_enumeration_type: return read_enum(type, depth);
    case DW_TAG_pointer_type: return read_pointer(type, depth);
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

Field DwarfTypes::read_enum(const Die& type, uint32_t depth) {
  std::vector<Enumerator> enumerators;
  for (const Die& child : type.children()) {
    if (child.tag() != DW_TAG_enumerator) continue;
    count_fields(1 + enumerators.emplace_back(read_enumerator(child)).name.size() / sizeof(Field));
  }
  const bool has_negative = std::ranges::any_of(enumerators, [](const auto& each) { return each.value < 0; });
  Field field = type.has(DW_AT_type) ? read(type.reference(DW_AT_type), depth + 1)
                                     : base_type_field(has_negative ? DW_ATE_signed : DW_ATE_unsigned,
                                                       small(type.number(DW_AT_byte_size), "size"), "enum");
  // At 64 bits, a negative value may be a large unsigned one.
  field.is_signless = !type.has(DW_AT_type) && (!has_negative || field.size == sizeof(int64_t));
  field.type_name = name_in_source(type);
  field.enumerators = std::move(enumerators);
  return field;
}

Field DwarfTypes::read_pointer(const Die& type, uint32_t depth) {
  const Stripped target = strip(type.reference(DW_AT_type));
  const bool is_to_scalar = target.type && target.type->tag() == DW_TAG_base_type;
  Field pointer =
      pointer_field(pointer_size_, is_to_scalar ? read_base_type(*target.type).type : std::nullopt);
  if (!is_detailed_) return pointer;
  pointer.points_to_const = target.is_const;
  std::optional<Field> element = target.type ? read_target(type, *target.type, depth) : std::nullopt;
  if (!element) return pointer;
  if (element->kind == FieldKind::Scalar) pointer.type = element->type;
  pointer.fields.push_back(std::move(*element));
  return pointer;
}

// Returns the type that a pointer points to, if that can be read. Pointers within that type are not followed,
// since types may point to each other for ever.
std::optional<Field> DwarfTypes::read_target(const Die& pointer, const Die& target, uint32_t depth) {
  constexpr uint64_t kMostFields = 4096;
  if (target_limit_ || target_fields_read_ >= limits::kTypeFields ||
      unreadable_targets_.contains(target.identity()))
    return std::nullopt;
  std::optional<Field> element;
  target_limit_ = target_fields_read_ + kMostFields;
  try {
    element = read(pointer.reference(DW_AT_type), depth + 1);
  } catch (const Error&) {
    unreadable_targets_.insert(target.identity());  // such as void, a function or an incomplete type
  }
  target_limit_.reset();
  const bool is_usable = element && element->size != 0 && element->kind != FieldKind::Unsupported;
  return is_usable ? std::move(element) : std::nullopt;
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
  count_fields(field.name.size() / sizeof(Field));
  if (is_from_nvcc_ && field.kind != FieldKind::Pointer && is_lowered_base(field.name)) {
    field.is_base = true;
    field.name.clear();
  }
  // A member of a union, or a bit-field, may have no location.
  if (member.has(DW_AT_data_member_location)) field.offset = small(member.member_offset(), "member offset");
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
  // nvcc does not record what was asked for, so that may have been anything.
  const Alignment bounds = bound_alignment(record, is_from_nvcc_ ? Alignment{}.most : most_asked);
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
  if (is_detailed_) record.type_name = name_in_source(type);
  if (const std::optional<ScalarType> real = float_in_struct(record.type_name);
      real && size_of(*real) == record.size)
    return {.size = record.size, .alignment = Alignment::exactly(record.size), .type = real};
  // Methods make no field, but passing over them takes time too.
  constexpr size_t kChildrenPerField = 16;
  const std::vector<Die> children = type.children();
  count_fields(children.size() / kChildrenPerField);
  uint32_t most_asked = 1;
  bool reuses_padding = false;
  for (const Die& member : children) {
    if (is_virtual(member)) return unsupported_field(std::string(kVirtualClass), record.size);
    const bool is_stored = member.tag() == DW_TAG_inheritance ||
                           (member.tag() == DW_TAG_member && !member.has(DW_AT_declaration));
    if (!is_stored) continue;
    if (!fits_in(record.fields.emplace_back(read_member(member, depth)), record))
      fail("the debug information puts a member outside {}", spell(type, 0));
    most_asked = std::max({most_asked, asked_alignment(member), alignment_asked_of(member, 0)});
    const std::optional<Die> base =
        record.fields.back().is_base ? member.reference(DW_AT_type) : std::nullopt;
    reuses_padding |= base && base->text(DW_AT_name).starts_with(kUnpaddedPrefix);
  }
  // nvcc's code then packs the base as well, and so reads the later members too early.
  const uint32_t stride = type.text(DW_AT_name).starts_with(kUnpaddedPrefix) ? 0 : record.size;
  if (reuses_padding && shows_packing(record, 0, stride))
    fail("{} is packed and has a base, which nvcc does not lay out as its debug information says",
         spell(type, 0));
  const auto is_doubtful = [](const Field& member) { return !member.is_base && may_hide_packing(member); };
  if (is_from_nvcc_ && !is_wrapper(record) && std::ranges::any_of(record.fields, is_doubtful))
    fail("{} holds a derived struct that may be packed, and nvcc's debug information does not say",
         spell(type, 0));
  record.alignment = alignment_of(type, record, most_asked);
  // nvcc lists unnamed bit-fields, which are only padding.
  std::erase_if(record.fields, [](const Field& member) {
    return member.kind == FieldKind::Scalar && member.name.empty() && !member.is_base;
  });
  return record;
}

}  // namespace kernspect
