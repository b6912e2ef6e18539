#include "model/field.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "base/enum_names.hpp"
#include "model/layout.hpp"

namespace kernspect {
namespace {

constexpr EnumNames<FieldKind, 7> kFieldKinds = {
    {"scalar", "pointer", "struct", "union", "array", "vector", "unsupported"}};

// Returns the smallest alignment that rounds `end` up to `offset`, or 0 if none does.
uint32_t alignment_that_pads(uint64_t end, uint32_t offset) {
  if (offset <= end) return 1;
  for (uint64_t alignment = 2; alignment <= offset; alignment *= 2) {
    if (align_up(end, alignment) == offset) return static_cast<uint32_t>(alignment);
  }
  return 0;
}

// Returns the least alignment that a record's gaps prove. A packed record has no padding, so a gap shows that
// a member was aligned. But an unnamed bit-field leaves a gap too, and no trace in debug information. So gaps
// prove nothing in a record with other bit-fields, or with a gap that no alignment explains.
uint32_t alignment_shown_by_padding(const Field& record) {
  uint32_t shown = 1;
  uint64_t end = 0;
  for (const Field& member : record.fields) {
    const uint32_t needed = alignment_that_pads(end, member.offset);
    if (member.bits || needed == 0) return 1;
    shown = std::max(shown, needed);
    end = std::max(end, uint64_t{member.offset} + member.size);
  }
  const uint32_t needed = alignment_that_pads(std::max<uint64_t>(end, 1), record.size);
  return needed == 0 ? 1 : std::max(shown, needed);
}

}  // namespace

std::string_view to_string(FieldKind kind) {
  return kFieldKinds.name(kind);
}

std::optional<FieldKind> parse_field_kind(std::string_view text) {
  return kFieldKinds.find(text);
}

Field unsupported_field(std::string problem, uint32_t size) {
  return {.kind = FieldKind::Unsupported,
          .size = size,
          .alignment = {1, alignment_at(size)},
          .problem = std::move(problem)};
}

Field reference_field(uint32_t pointer_size) {
  Field reference = unsupported_field("a reference", pointer_size);
  reference.alignment = Alignment::exactly(pointer_size);
  return reference;
}

uint32_t bytes_spanned(const Field& member) {
  if (member.is_base && member.kind == FieldKind::Struct) {
    uint32_t end = 0;
    for (const Field& inner : member.fields) end = std::max(end, inner.offset + bytes_spanned(inner));
    return end;
  }
  if (!member.bits) return member.size;
  return static_cast<uint32_t>((uint64_t{member.bits->offset} + member.bits->size + 7) / 8);
}

bool fits_in(const Field& member, const Field& record) {
  return uint64_t{member.offset} + bytes_spanned(member) <= record.size;
}

uint32_t alignment_at(uint32_t offset) {
  return offset == 0 ? Alignment{}.most : uint32_t{1} << std::countr_zero(offset);
}

std::string member_path(const std::string& path, const Field& member) {
  return member.name.empty() ? path : fmt::format("{}.{}", path, member.name);
}

std::optional<ScalarType> uniform_type(const Field& field) {
  if (field.bits) return std::nullopt;
  if (field.kind == FieldKind::Scalar) return field.type;
  if (field.is_sequence()) {
    const Field& element = field.fields.front();
    return uint64_t{field.count} * element.size == field.size ? uniform_type(element) : std::nullopt;
  }
  if (!field.is_record()) return std::nullopt;
  std::optional<ScalarType> common;
  uint32_t end = 0;
  for (const Field& member : field.fields) {
    const std::optional<ScalarType> type = uniform_type(member);
    if (!type || member.offset > end || (common && common != type)) return std::nullopt;
    common = type;
    end = std::max(end, member.offset + member.size);
  }
  return end == field.size ? common : std::nullopt;
}

bool have_same_layout(const Field& a, const Field& b) {
  if (a.kind != b.kind || a.size != b.size || a.count != b.count || a.bits != b.bits) return false;
  if (a.kind == FieldKind::Pointer) return true;
  if (a.kind == FieldKind::Scalar) return !a.type || !b.type || same_but_for_sign(*a.type, *b.type);
  return std::ranges::equal(a.fields, b.fields, [](const Field& first, const Field& second) {
    return first.offset == second.offset && have_same_layout(first, second);
  });
}

std::optional<std::string> find_unsupported(const Field& field, const std::string& path) {
  if (field.kind == FieldKind::Unsupported)
    return fmt::format("'{}' is {}, which cannot cross to the device", path, field.problem);
  if (field.kind == FieldKind::Pointer) return std::nullopt;
  for (const Field& member : field.fields) {
    const std::string inner = field.is_sequence() ? path + "[]" : member_path(path, member);
    if (std::optional<std::string> found = find_unsupported(member, inner)) return found;
  }
  return std::nullopt;
}

Alignment bound_alignment(const Field& record, uint32_t most_asked) {
  uint32_t most = std::max(most_asked, 1U);
  for (const Field& member : record.fields) {
    const uint32_t allowed = member.bits ? member.alignment.most : alignment_at(member.offset);
    most = std::max(most, std::min(member.alignment.most, allowed));
  }
  most = std::min(most, alignment_at(record.size));
  const uint32_t least = alignment_shown_by_padding(record);
  return {least <= most ? least : 1, most};
}

}  // namespace kernspect
