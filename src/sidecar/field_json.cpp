#include "sidecar/field_json.hpp"

#include <algorithm>
#include <bit>

#include "base/text.hpp"

namespace kernspect {
namespace {

Json describe_enumerators(const Field& field) {
  Json list = Json::array();
  for (const Enumerator& each : field.enumerators) {
    const Json value =
        field.type == ScalarType::U64 ? Json(static_cast<uint64_t>(each.value)) : Json(each.value);
    list.push_back({{"name", each.name}, {"value", value}});
  }
  return list;
}

void read_details(ObjectReader& in, Field& field) {
  Stated<std::string> type_name;
  Stated<bool> is_signless, points_to_const;
  Stated<std::vector<ObjectReader>> enumerators;
  in.read("type_name", type_name);
  in.read("signless", is_signless);
  in.read("points_to_const", points_to_const);
  in.read_objects("enumerators", enumerators);
  field.type_name = *type_name;
  field.is_signless = *is_signless;
  field.points_to_const = *points_to_const;
  for (ObjectReader& each : enumerators.value) {
    Stated<std::string> name;
    Stated<int64_t> value;
    each.read("name", name);
    each.read("value", value);
    if (!name || !value) each.report(each.where(), R"(an enumerator needs a "name" and a "value")");
    field.enumerators.push_back({*name, *value});
  }
}

void add_contents(const Field& field, Json& entry) {
  entry["kind"] = to_string(field.kind);
  entry["cpp_type"] = field.cpp_type;
  if (!field.type_name.empty()) entry["type_name"] = field.type_name;
  if (!field.enumerators.empty()) entry["enumerators"] = describe_enumerators(field);
  if (field.is_signless) entry["signless"] = true;
  if (field.points_to_const) entry["points_to_const"] = true;
  if (!field.problem.empty()) entry["problem"] = field.problem;
  if (field.is_word_sized) entry["word_sized"] = true;
  if (field.is_sequence()) entry["count"] = field.count;
  if (!field.is_record()) {
    if (!field.fields.empty()) entry["element"] = describe_field(field.fields.front());
    return;
  }
  entry["fields"] = Json::array();
  for (const Field& member : field.fields) entry["fields"].push_back(describe_field(member));
}

void read_children(ObjectReader& in, Field& field) {
  Stated<std::vector<ObjectReader>> children;
  if (field.is_record()) {
    in.read_objects("fields", children);
  } else {
    in.read_object("element", children);
  }
  for (ObjectReader& child : children.value) field.fields.push_back(read_field(child));
}

// Replaces a field whose members do not fit its size, so that no reader of a tree need distrust an offset or
// a count.
void check_contents(ObjectReader& in, Field& field) {
  bool is_sound = !field.type || field.kind != FieldKind::Scalar || size_of(*field.type) == field.size;
  if (field.kind == FieldKind::Pointer) is_sound = field.size == 4 || field.size == 8;
  if (field.is_record())
    is_sound =
        std::ranges::all_of(field.fields, [&field](const Field& member) { return fits_in(member, field); });
  if (field.is_sequence())
    is_sound = field.fields.size() == 1 && uint64_t{field.count} * field.fields[0].size <= field.size;
  if (is_sound) return;
  in.report(in.where(), fmt::format("this {} does not suit its size of {}", to_string(field.kind),
                                    count_of(field.size, "byte")));
  field = unsupported_field("described wrongly", field.size);
}

Field read_contents(ObjectReader& in) {
  Stated<std::string> kind, cpp_type, problem;
  Stated<uint32_t> size, alignment, count;
  Stated<bool> word_sized;
  Stated<ScalarType> type;
  in.read("kind", kind);
  in.read("cpp_type", cpp_type);
  in.read("problem", problem);
  in.read("size", size);
  in.read("value_alignment", alignment);
  in.read("count", count);
  in.read("word_sized", word_sized);
  const std::optional<FieldKind> parsed = parse_field_kind(to_lower(*kind));
  if (!parsed || !size || (alignment && !std::has_single_bit(*alignment))) {
    in.report(in.where(),
              "a field needs a \"size\" and a \"kind\" (scalar, pointer, struct, union, array, vector or "
              "unsupported), and its \"value_alignment\" is a power of two");
    return unsupported_field("described wrongly", *size);
  }
  in.read(*parsed == FieldKind::Pointer ? "element_type" : "type", type);
  Field field{.kind = *parsed, .size = *size, .cpp_type = *cpp_type, .problem = *problem, .count = *count};
  if (type) field.type = *type;
  field.is_word_sized = *word_sized;
  read_details(in, field);
  read_children(in, field);
  check_contents(in, field);
  field.alignment = alignment ? Alignment::exactly(*alignment) : Alignment{1, alignment_at(field.size)};
  return field;
}

}  // namespace

Json describe_field(const Field& field) {
  const bool is_pointer = field.kind == FieldKind::Pointer;
  Json entry = {{"name", field.name.empty() ? Json() : Json(field.name)},
                {"offset", field.offset},
                {"size", field.size},
                {"value_alignment", or_null(field.alignment.value())},
                {"is_pointer", is_pointer}};
  if (field.type) entry[is_pointer ? "element_type" : "type"] = to_string(*field.type);
  if (field.is_base) entry["base"] = true;
  if (field.bits) {
    entry["bit_offset"] = field.bits->offset;
    entry["bit_size"] = field.bits->size;
  }
  add_contents(field, entry);
  return entry;
}

void add_field_tree(const Parameter& parameter, Json& entry) {
  add_contents(*parameter.layout, entry);
  if (parameter.host_layout) entry["host"] = describe_field(*parameter.host_layout);
}

void add_field_tree(const Field& layout, Json& entry) {
  if (layout.kind == FieldKind::Pointer && layout.type) entry["element_type"] = to_string(*layout.type);
  add_contents(layout, entry);
}

Json describe_as_json(const DescribedCode& code) {
  Json variables = Json::array();
  for (const auto& [name, layout] : code.variables) {
    Json& entry = variables.emplace_back(describe_field(*layout));
    entry["name"] = name;
    entry.erase("offset");
  }
  return {{"digests", code.digests}, {"variables", std::move(variables)}};
}

DescribedCode read_described_code(ObjectReader& document) {
  Stated<std::vector<ObjectReader>> object;
  document.read_object(kDescribedCodeKey, object);
  if (!object) return {};
  ObjectReader& in = object.value.front();
  Stated<std::vector<std::string>> digests;
  Stated<std::vector<ObjectReader>> variables;
  in.read_expressions("digests", digests);
  in.read_objects("variables", variables);
  in.finish({});
  DescribedCode code{.digests = {(*digests).begin(), (*digests).end()}, .where = digests.where};
  for (ObjectReader& each : variables.value) {
    Field layout = read_field(each);
    const std::string name = layout.name;
    code.variables[name] = {true, std::move(layout), each.where()};
  }
  return code;
}

Field read_field(ObjectReader& in) {
  Stated<std::string> name;
  Stated<uint32_t> offset, bit_offset, bit_size;
  Stated<bool> is_base;
  in.read("name", name);
  in.read("offset", offset);
  in.read("bit_offset", bit_offset);
  in.read("bit_size", bit_size);
  in.read("base", is_base);
  Field field = read_contents(in);
  field.name = *name;
  field.offset = *offset;
  field.is_base = *is_base;
  if (bit_size) field.bits = BitRange{*bit_offset, *bit_size};
  return field;
}

void read_field_tree(ObjectReader& in, SidecarParameter& parameter) {
  if (!in.has("kind") || !in.has("cpp_type")) return;
  parameter.layout = {true, read_contents(in), in.where()};
  parameter.layout.value.name = *parameter.name;
  Stated<std::vector<ObjectReader>> host;
  in.read_object("host", host);
  if (host) parameter.host_layout = {true, read_field(host.value.front()), host.where};
}

}  // namespace kernspect
