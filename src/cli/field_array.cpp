#include "cli/field_array.hpp"

#include <fmt/ranges.h>

#include "base/text.hpp"
#include "model/field_path.hpp"

namespace kernspect::cli {
namespace {

// Adds the extents of the arrays around an element, and returns that element.
const Field& unwrap_arrays(const Field& field, Shape& shape) {
  if (!field.is_sequence() || uint64_t{field.count} * field.fields.front().size != field.size) return field;
  shape.push_back(field.count);
  return unwrap_arrays(field.fields.front(), shape);
}

std::string describe_record(const Field& record);

std::string describe_element(const Field& element) {
  if (element.kind == FieldKind::Pointer) return fmt::format("'<u{}'", element.size);
  if (element.kind == FieldKind::Struct) return describe_record(element);
  const bool is_number =
      element.kind == FieldKind::Scalar && element.type && element.size <= sizeof(uint64_t);
  return is_number ? npy_descriptor(*element.type) : fmt::format("'|V{}'", element.size);
}

// A field with no name is padding, which is also what a member becomes that NumPy has no place for, or
// that a namesake hides.
std::string describe_record(const Field& record) {
  std::vector<std::string> entries;
  const FieldSpot whole{&record, 0, record.size};
  uint32_t end = 0;
  const auto pad_to = [&](uint32_t offset) {
    if (offset > end) entries.push_back(fmt::format("('', '|V{}')", offset - end));
  };
  for (const FieldSpot& member : named_members(whole)) {
    const std::string& name = member.field->name;
    const bool is_plain = is_plain_ascii(name) && name.find_first_of("'\\.[") == name.npos;
    if (member.field->bits || member.offset < end || member.size == 0 || !is_plain ||
        follow_path(whole, name).field != member.field)
      continue;
    pad_to(member.offset);
    Shape shape;
    const std::string type = describe_element(unwrap_arrays(*member.field, shape));
    entries.push_back(shape.empty() ? fmt::format("('{}', {})", name, type)
                                    : fmt::format("('{}', {}, ({},))", name, type, fmt::join(shape, ", ")));
    end = member.offset + member.size;
  }
  if (entries.empty()) return fmt::format("'|V{}'", record.size);
  pad_to(record.size);
  return "[" + join(entries, ", ") + "]";
}

}  // namespace

HostArray array_form_of(const Field& field) {
  HostArray form;
  const Field& element = unwrap_arrays(field, form.shape);
  form.type = element.kind == FieldKind::Pointer ? ScalarType::U64 : uniform_type(element);
  if (form.type && element.size != size_of(*form.type))
    form.shape.push_back(element.size / size_of(*form.type));
  if (form.shape.empty()) form.shape = {1};
  if (form.type) return form;
  if (element.kind == FieldKind::Struct) form.descriptor = describe_record(element);
  if (!form.descriptor.starts_with('[')) return {.shape = {field.size}};
  form.other = OtherElement::Record;
  return form;
}

}  // namespace kernspect::cli
