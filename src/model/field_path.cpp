#include "model/field_path.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace kernspect {
namespace {

[[noreturn]] void refuse_path(const FieldSpot& spot, const std::string& problem) {
  throw Error(ErrorCode::ParameterMismatch, {}, "'{}' {}", printable(spot.path), problem);
}

// A member hides its namesakes in base classes, so the record's own come first.
std::optional<FieldSpot> find_member(const FieldSpot& record, std::string_view name) {
  const std::vector<Field>& members = record.field->fields;
  const auto own = std::ranges::find(members, name, &Field::name);
  if (own != members.end()) return spot_of_member(record, *own);
  for (const bool in_bases : {false, true}) {
    for (const Field& member : members) {
      if (!member.name.empty() || !member.is_record() || member.is_base != in_bases) continue;
      if (std::optional<FieldSpot> found = find_member(spot_of_member(record, member), name)) return found;
    }
  }
  return std::nullopt;
}

FieldSpot step_to_member(const FieldSpot& record, std::string_view name) {
  constexpr size_t kMostListed = 16;
  const size_t lane = name.size() == 1 ? std::string_view("xyzw").find(name) : name.npos;
  if (record.field->kind == FieldKind::Vector && lane < record.field->count)
    return spot_of_element(record, static_cast<uint32_t>(lane));
  const std::string problem = fmt::format("has no field '{}'", printable(name));
  if (!record.field->is_record() || name.empty()) refuse_path(record, problem);
  if (std::optional<FieldSpot> found = find_member(record, name)) return *found;
  std::vector<std::string> names;
  for (const FieldSpot& member : named_members(record)) names.push_back(member.field->name);
  std::string hint = did_you_mean(name, names);
  if (hint.empty() && !names.empty() && names.size() <= kMostListed)
    hint = "; it has " + printable(join(names, ", "));
  refuse_path(record, problem + hint);
}

FieldSpot step_to_element(const FieldSpot& sequence, std::string_view digits) {
  if (!sequence.field->is_sequence()) refuse_path(sequence, "is no array, so it takes no index");
  const std::optional<uint64_t> index = parse_unsigned(digits);
  if (index && *index < sequence.field->count)
    return spot_of_element(sequence, static_cast<uint32_t>(*index));
  refuse_path(sequence, fmt::format("has {}, so it has no element '{}'",
                                    count_of(sequence.field->count, "element"), printable(digits)));
}

}  // namespace

FieldSpot spot_of_member(const FieldSpot& record, const Field& member) {
  return {&member, record.offset + member.offset, bytes_spanned(member), member_path(record.path, member),
          record.is_in_union || record.field->kind == FieldKind::Union};
}

FieldSpot spot_of_element(const FieldSpot& sequence, uint32_t index) {
  const Field& element = sequence.field->fields.front();
  return {&element, sequence.offset + index * element.size, element.size,
          fmt::format("{}[{}]", sequence.path, index), sequence.is_in_union};
}

std::vector<FieldSpot> named_members(const FieldSpot& record, bool first_of_unions) {
  std::vector<FieldSpot> members;
  for (const Field& member : record.field->fields) {
    if (!member.name.empty()) {
      members.push_back(spot_of_member(record, member));
    } else if (member.is_record()) {
      std::ranges::move(named_members(spot_of_member(record, member), first_of_unions),
                        std::back_inserter(members));
    }
    if (first_of_unions && record.field->kind == FieldKind::Union && !members.empty()) break;
  }
  return members;
}

FieldSpot follow_path(FieldSpot start, std::string_view path) {
  while (!path.empty()) {
    if (start.field == nullptr)
      refuse_path(start, fmt::format("has unknown fields, so '{}' cannot be found in it", printable(path)));
    if (path.front() == '[') {
      const size_t end = path.find(']');
      if (end == path.npos) refuse_path(start, "is followed by a '[' that is never closed");
      start = step_to_element(start, path.substr(1, end - 1));
      path.remove_prefix(end + 1);
      continue;
    }
    if (path.front() == '.') path.remove_prefix(1);
    const std::string_view name = path.substr(0, path.find_first_of(".["));
    start = step_to_member(start, name);
    path.remove_prefix(name.size());
  }
  return start;
}

std::optional<FieldSpot> leaf_at(const FieldSpot& whole, uint32_t offset) {
  if (offset - whole.offset >= whole.size) return std::nullopt;
  const Field& field = *whole.field;
  if (field.is_sequence()) {
    const uint32_t step = field.fields.front().size;
    if (step == 0 || (offset - whole.offset) / step >= field.count) return std::nullopt;
    return leaf_at(spot_of_element(whole, (offset - whole.offset) / step), offset);
  }
  if (!field.is_record()) return whole;
  std::optional<FieldSpot> first;
  for (const Field& member : field.fields) {
    if (offset - whole.offset - member.offset >= bytes_spanned(member)) continue;
    std::optional<FieldSpot> leaf = leaf_at(spot_of_member(whole, member), offset);
    if (leaf && leaf->field->kind == FieldKind::Pointer) return leaf;
    if (!first) first = std::move(leaf);
  }
  return first;
}

bool is_within(std::string_view path, std::string_view whole) {
  return path.starts_with(whole) && path.find_first_not_of(".[+", whole.size()) != whole.size();
}

uint8_t bits_in_byte(const FieldSpot& spot, uint32_t index) {
  if (spot.field == nullptr || !spot.field->bits) return 0xff;
  const int64_t first = int64_t{spot.field->bits->offset} - 8 * int64_t{index};
  const auto below = [](int64_t bit) { return (1U << std::clamp<int64_t>(bit, 0, 8)) - 1; };
  return static_cast<uint8_t>(below(first + spot.field->bits->size) & ~below(first));
}

std::optional<ScalarType> declared_pointee(const Field& pointer) {
  if (pointer.fields.empty()) return pointer.type;
  const Field& target = pointer.fields.front();
  const bool is_char = target.cpp_type == "char" || target.cpp_type.starts_with("char ");
  return is_char || !target.type_name.empty() || target.is_signless ? std::nullopt : pointer.type;
}

uint32_t pointee_size(const Field& pointer) {
  if (pointer.kind != FieldKind::Pointer) return 0;
  if (!pointer.fields.empty()) return pointer.fields.front().size;
  return pointer.type ? size_of(*pointer.type) : 0;
}

}  // namespace kernspect
