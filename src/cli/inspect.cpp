#include <algorithm>

#include "base/text.hpp"
#include "cli/common.hpp"

namespace kernspect::cli {
namespace {

using Align = Table::Align;

template <class T>
void add_fact(std::vector<std::string>& facts, const std::optional<T>& value, std::string_view before,
              std::string_view after) {
  if (!value) return;
  if constexpr (std::is_same_v<T, Dim3>) {
    facts.push_back(fmt::format("{}{}{}", before, to_string(*value), after));
  } else if (*value != 0) {
    facts.push_back(fmt::format("{}{}{}", before, *value, after));
  }
}

std::string describe_resources(const Kernel& kernel) {
  std::vector<std::string> facts;
  add_fact(facts, kernel.param_bytes, "", " parameter bytes");
  add_fact(facts, kernel.registers, "", " registers");
  add_fact(facts, kernel.shared_memory_static, "", " bytes shared");
  add_fact(facts, kernel.shared_memory_dynamic, "", " bytes dynamic shared");
  if (kernel.uses_dynamic_shared == true && !kernel.shared_memory_dynamic)
    facts.emplace_back("dynamic shared memory");
  add_fact(facts, kernel.local_memory, "", " bytes local");
  add_fact(facts, kernel.constant_memory, "", " bytes constant");
  if (kernel.is_provisional) facts.emplace_back("before linking");
  return join(facts, ", ");
}

std::string describe_launch(const Kernel& kernel) {
  std::vector<std::string> facts;
  add_fact(facts, kernel.req_threads, "block must be ", "");
  if (kernel.max_threads) facts.push_back(fmt::format("at most {} threads", kernel.max_threads->volume()));
  if (!kernel.req_threads) add_fact(facts, kernel.block, "default block ", "");
  if (!kernel.grid_rule.empty()) facts.push_back("grid " + join(kernel.grid_rule, ", "));
  for (const std::string& condition : kernel.launch_conditions) facts.push_back("requires " + condition);
  add_fact(facts, kernel.max_registers, "at most ", " registers");
  add_fact(facts, kernel.cluster_dims, "clusters of ", "");
  add_fact(facts, kernel.max_cluster_rank, "at most ", " blocks in a cluster");
  return join(facts, "; ");
}

std::string notes_on(const Parameter& parameter) {
  std::vector<std::string> notes;
  if (parameter.is_hidden) notes.emplace_back("hidden");
  if (!parameter.is_pointer && !parameter.is_hidden) notes.emplace_back("may be a pointer");
  if (parameter.semantic.is(std::string(kElementCount))) {
    notes.emplace_back(parameter.semantic.source() == Source::Inferred ? "element count (inferred)"
                                                                       : "element count");
  }
  if (parameter.alignment) notes.push_back(fmt::format("aligned to {}", *parameter.alignment));
  if (parameter.multiple_of > 1) notes.push_back(fmt::format("multiple of {}", parameter.multiple_of));
  if (!parameter.shape_rule.empty()) notes.push_back("shape " + parameter.shape_rule);
  if (parameter.tensor_map) notes.push_back(to_string(parameter.tensor_map->box));
  if (!parameter.stride_rule.empty())
    notes.push_back(fmt::format("strides [{}]", join(parameter.stride_rule, ", ")));
  for (const PointerField& field : parameter.pointer_fields) {
    if (!parameter.layout)
      notes.push_back(fmt::format("pointer at +{}: {}", field.offset, to_string(field.direction)));
  }
  if (parameter.host_layout && parameter.host_layout->size != parameter.size)
    notes.push_back(fmt::format("{} on the host", count_of(parameter.host_layout->size, "byte")));
  if (!parameter.description.empty()) notes.push_back(parameter.description);
  return join(notes, "; ");
}

struct FieldRow {
  std::string path;
  const Field* field = nullptr;
  uint32_t offset = 0;  // within the parameter or the variable
};

// Adds a row for each named field within `parent`. An array shows only its first element.
void list_fields(const Field& parent, const std::string& path, uint32_t start, std::vector<FieldRow>& rows) {
  if (parent.kind == FieldKind::Array) return list_fields(parent.fields.front(), path + "[0]", start, rows);
  if (!parent.is_record()) return;
  for (const Field& field : parent.fields) {
    if (!field.name.empty()) rows.push_back({member_path(path, field), &field, start + field.offset});
    list_fields(field, member_path(path, field), start + field.offset, rows);
  }
}

std::vector<FieldRow> rows_of(const std::shared_ptr<const Field>& layout) {
  std::vector<FieldRow> rows;
  if (layout) list_fields(*layout, "  ", 0, rows);
  return rows;
}

std::string notes_on(const Field& field) {
  if (!field.bits) return "";
  return fmt::format("{} from bit {}", count_of(field.bits->size, "bit"), field.bits->offset);
}

void add_fields(const Parameter& parameter, Table& table) {
  for (const auto& [path, field, offset] : rows_of(parameter.layout)) {
    const auto pointer = std::ranges::find(parameter.pointer_fields, offset, &PointerField::offset);
    const bool has_direction = field->kind == FieldKind::Pointer &&
                               pointer != parameter.pointer_fields.end() &&
                               pointer->direction != Direction::Unknown;
    table.add({"", path, field->cpp_type, fmt::format("+{}", offset), std::to_string(field->size),
               has_direction ? std::string(to_string(pointer->direction)) : "", notes_on(*field)});
  }
}

// A variable is listed once, however many builds have it.
void print_variables(const std::vector<ModuleVariable>& variables) {
  Table table({{"NAME"},
               {"TYPE", Align::Left, Style::Cyan},
               {"SPACE"},
               {"OFFSET", Align::Right},
               {"SIZE", Align::Right},
               {"NOTES"}},
              2);
  std::map<std::tuple<std::string_view, std::string_view, uint64_t>, const ModuleVariable*> distinct;
  for (const ModuleVariable& variable : variables) {
    const ModuleVariable*& best = distinct[{variable.file, variable.display_name(), variable.size}];
    if (best == nullptr || (!best->layout && (variable.layout || variable.is_scalar))) best = &variable;
  }
  for (const auto& [key, variable] : distinct) {
    table.add({variable->display_name(), describe_type(*variable),
               variable->space ? std::string(to_string(*variable->space)) : "-", "",
               std::to_string(variable->size), variable->file});
    for (const auto& [path, field, offset] : rows_of(variable->layout))
      table.add({path, field->cpp_type, "", fmt::format("+{}", offset), std::to_string(field->size),
                 notes_on(*field)});
  }
  print_line(styled("variables", Style::Bold));
  table.print();
}

void print_parameters(const Kernel& kernel) {
  constexpr size_t kLongestType = 40;
  Table table({{"#", Align::Right},
               {"NAME"},
               {"TYPE", Align::Left, Style::Cyan},
               {"OFFSET", Align::Right},
               {"SIZE", Align::Right},
               {"DIRECTION", Align::Left, Style::Green},
               {"NOTES"}},
              2);
  for (const Parameter& parameter : kernel.parameters) {
    std::string type = describe_type(parameter);
    if (output_is_terminal() && type.size() > kLongestType) type = type.substr(0, kLongestType - 1) + "…";
    const bool has_direction = parameter.direction || parameter.is_pointer.is(true);
    table.add({std::to_string(parameter.index), name_of(parameter), type, or_dash(parameter.offset),
               std::to_string(parameter.size),
               has_direction
                   ? std::string(to_string(parameter.direction.value().value_or(Direction::Unknown)))
                   : "",
               notes_on(parameter)});
    add_fields(parameter, table);
  }
  table.print();
}

void print_kernel(const Kernel& kernel, const Image& image) {
  print_line(
      styled(printable(kernel.demangled.empty() ? signature_of(kernel) : kernel.demangled), Style::Bold));
  if (!kernel.demangled.empty()) print_line(styled("  " + printable(kernel.name), Style::Dim));
  std::string origin = fmt::format("{} {}", to_string(kernel.target), to_string(kernel.kind));
  if (!image.is_whole_file)
    origin += fmt::format(", image {} at {}", image.index, printable(location_of(image)));
  if (kernel.layout_target != kernel.target) origin += ", laid out for " + to_string(kernel.layout_target);
  if (kernel.is_valid == false) origin += ", " + styled("invalid", Style::Red);
  const std::string resources = describe_resources(kernel);
  print_line(fmt::format("  {}{}{}", origin, resources.empty() ? "" : ": ", resources));
  if (const std::string launch = describe_launch(kernel); !launch.empty())
    print_line("  " + printable(launch));
  print_parameters(kernel);
}

}  // namespace

ExitCode inspect_command(const Options& options) {
  const Binary binary = open_binary(options, options.file);
  const Inspection inspection = binary.inspect({.pattern = options.kernel, .lists_variables = true});
  return report_kernels(options, binary, inspection, true, [&] {
    for (const Kernel& kernel : inspection.kernels) {
      if (&kernel != inspection.kernels.data()) print_line("");
      print_kernel(kernel, binary.catalog().images[kernel.image]);
    }
    if (inspection.variables.empty()) return;
    if (!inspection.kernels.empty()) print_line("");
    print_variables(inspection.variables);
  });
}

}  // namespace kernspect::cli
