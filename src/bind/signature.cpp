#include "bind/signature.hpp"

#include "base/text.hpp"
#include "model/cpp_name.hpp"
#include "report/diff.hpp"
#include "report/inspection_json.hpp"
#include "report/saved_inspection.hpp"

namespace kernspect::binding {
namespace {

// Leaves only the facts that every build of one source agrees on.
Kernel declared_part(const Kernel& kernel) {
  Kernel part{.name = kernel.name, .kind = kernel.kind, .target = kernel.target};
  part.has_signature = kernel.has_signature;
  for (const Parameter& whole : kernel.parameters) {
    Parameter& parameter = part.parameters.emplace_back(Parameter{.index = whole.index, .size = whole.size});
    parameter.name = whole.name;
    parameter.type = whole.type;
    parameter.cpp_type = whole.cpp_type;
    parameter.layout = whole.layout;
    parameter.is_pointer = whole.is_pointer;
    parameter.is_hidden = whole.is_hidden;
    if (whole.element_type.source() != Source::Inferred) parameter.element_type = whole.element_type;
  }
  return part;
}

// Drops what a reader takes for granted, which is most of the text.
void drop_defaults(Json& value) {
  if (!value.is_structured()) return;
  for (Json& inner : value) drop_defaults(inner);
  if (!value.is_object()) return;
  const bool is_field = value.contains("kind") && !value.contains("index");
  Json kept = Json::object();
  for (auto& [key, inner] : value.items()) {
    const bool says_nothing = inner.is_null() || (key == "hidden" && inner == false);
    const bool is_unused = key == "value_alignment" || key == "pointer_fields" || key == "direction" ||
                           key == "image" || key == "file" || (is_field && key == "is_pointer");
    if (!says_nothing && !is_unused) kept[key] = std::move(inner);
  }
  value = std::move(kept);
}

// Starts a line for each object, and escapes what could end a raw string.
std::string to_lines(const Json& document) {
  std::string lines;
  bool is_in_string = false;
  bool is_escaped = false;
  for (const char c : document.dump(-1, ' ', true, Json::error_handler_t::replace)) {
    if (c == '{' && !is_in_string && !lines.empty()) lines += '\n';
    if (c == '"' && lines.ends_with(')')) lines.replace(lines.size() - 1, 1, "\\u0029");
    lines += c;
    if (c == '"' && !is_escaped) is_in_string = !is_in_string;
    is_escaped = c == '\\' && !is_escaped;
  }
  return lines + '\n';
}

std::string write_inspection(Json kernels, Json variables) {
  Json document = {{"document", "inspection"}, {"format", kDocumentFormat}, {"kernels", std::move(kernels)}};
  if (!variables.empty()) document["variables"] = std::move(variables);
  drop_defaults(document);
  return to_lines(document);
}

SavedInspection read_inspection(std::string_view text) {
  return parse_saved_inspection(Blob::from_string(std::string(text)), "the binding's signature");
}

// Adds the messages of the changes that break a binding. A renamed parameter does not, since a binding passes
// its arguments by position.
void add_breaking(const std::vector<Change>& changes, std::vector<std::string>& lines) {
  for (const Change& change : changes) {
    if (change.is_breaking && change.kind != "parameter_renamed") lines.push_back(change.message);
  }
}

bool has_fields(const Field& field) {
  return field.is_record() || (!field.fields.empty() && has_fields(field.fields.front()));
}

}  // namespace

std::string write_signature(const Kernel& kernel) {
  Json whole = describe_as_json(declared_part(kernel), true);
  Json entry = Json::object();
  for (const char* key : {"name", "kind", "target", "parameters"}) entry[key] = std::move(whole[key]);
  return write_inspection(Json::array({std::move(entry)}), Json::array());
}

std::string write_variables(std::span<const ModuleVariable> variables) {
  Json entries = Json::array();
  for (const ModuleVariable& variable : variables) entries.push_back(describe_as_json(variable));
  return write_inspection(Json::array(), std::move(entries));
}

std::vector<std::string> differences_for_binding(const Kernel& written_for, const Kernel& now) {
  Kernel before = declared_part(written_for);
  Kernel after = declared_part(now);
  // Debug information and a mangled name spell one type in two ways, such as `Lens` and `fx::Lens`.
  for (size_t i = 0; i < std::min(before.parameters.size(), after.parameters.size()); ++i) {
    Parameter& old = before.parameters[i];
    Parameter& fresh = after.parameters[i];
    if (old.layout || fresh.layout) (old.layout ? fresh : old).cpp_type.clear();
  }
  std::vector<std::string> lines;
  add_breaking(compare_parameters(before, after), lines);
  return lines;
}

Expectation::Expectation(std::string_view signature, std::string_view variables) {
  std::vector<Kernel> kernels = read_inspection(signature).kernels;
  if (kernels.size() != 1)
    throw Error(ErrorCode::InvalidArgument, {}, "a binding's signature describes one kernel, but this has {}",
                kernels.size());
  kernel_ = std::move(kernels.front());
  if (variables.empty()) return;
  for (const ModuleVariable& variable :
       read_inspection(variables).variables.value_or(std::vector<ModuleVariable>()))
    variables_.emplace(without_hashes(variable.name), variable);
}

template <class Visit>
void Expectation::pair_variables(std::span<const ModuleVariable> variables, const Visit& visit) const {
  for (const ModuleVariable& now : variables) {
    const auto old = variables_.find(without_hashes(now.name));
    if (old != variables_.end()) visit(old->second, now);
  }
}

std::vector<std::string> Expectation::find_undescribed(const Kernel& kernel,
                                                       std::span<const ModuleVariable> variables) const {
  std::vector<std::string> names;
  for (const Parameter& old : kernel_.parameters) {
    const bool is_described = old.index < kernel.parameters.size() && kernel.parameters[old.index].layout;
    if (old.layout && has_fields(*old.layout) && !is_described) names.push_back(name_of(old));
  }
  pair_variables(variables, [&names](const ModuleVariable& old, const ModuleVariable& now) {
    if (old.layout && has_fields(*old.layout) && !now.layout) names.push_back(now.display_name());
  });
  return names;
}

void Expectation::require_fit(const Kernel& kernel, std::span<const ModuleVariable> variables) {
  std::vector<std::string> lines = differences_for_binding(kernel_, kernel);
  pair_variables(variables, [&lines](const ModuleVariable& old, const ModuleVariable& now) {
    add_breaking(compare_variable(old, now), lines);
  });
  for (std::string& line : lines) line = printable(line);
  if (!lines.empty()) {
    throw Error(ErrorCode::ParameterMismatch, {}, "the binding of '{}' is stale; write it again\n  {}",
                printable(kernel.display_name()), join(lines, "\n  "));
  }

  std::vector<std::string> names = find_undescribed(kernel, variables);
  const bool is_first = !undescribed_at_first_;
  if (is_first) {
    undescribed_at_first_.emplace(names.begin(), names.end());
  } else {
    std::erase_if(names, [this](const std::string& name) { return undescribed_at_first_->contains(name); });
  }
  if (names.empty()) return;
  const Diagnostic doubt{
      is_first ? Severity::Warning : Severity::Error,
      ErrorCode::ParameterMismatch,
      {},
      fmt::format("this build of '{}' does not describe the fields of '{}', so its binding may be "
                  "stale; give the build a sidecar with types",
                  printable(kernel.display_name()), printable(join(names, "', '")))};
  if (!is_first) throw Error(doubt);
  warnings_.push_back(doubt);
}

}  // namespace kernspect::binding
