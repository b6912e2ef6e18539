#include "report/inspection_json.hpp"

#include "sidecar/field_json.hpp"
#include "sidecar/tensor_map_json.hpp"

namespace kernspect {
namespace {

Json text_unless_empty(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

Json dims_or_null(const std::optional<Dim3>& dims) {
  return dims ? Json(dims->axes()) : Json();
}

Json describe_as_json(const PointerField& field) {
  return {{"offset", field.offset},
          {"direction", to_string(field.direction)},
          {"element_type", text_or_null(field.element_type)},
          {"alignment", or_null(field.alignment)}};
}

Json describe_as_json(const Parameter& parameter) {
  Json entry = {{"index", parameter.index},
                {"name", nullptr},
                {"offset", or_null(parameter.offset)},
                {"size", parameter.size}};
  Json sources = Json::object();
  const auto add = [&]<class T>(const char* key, const Fact<T>& fact) {
    if constexpr (std::is_enum_v<T>) {
      entry[key] = text_or_null(fact.value());
    } else {
      entry[key] = or_null(fact.value());
    }
    if (fact) sources[key] = to_string(fact.source());
  };
  add("name", parameter.name);
  add("value_alignment", parameter.value_alignment);
  add("is_pointer", parameter.is_pointer);
  add("type", parameter.type);
  entry["ptx_type"] = text_unless_empty(parameter.ptx_type);
  entry["cpp_type"] = text_unless_empty(parameter.cpp_type);
  add("direction", parameter.direction);
  if (parameter.is_pointer.is(true) && !parameter.direction)
    entry["direction"] = to_string(Direction::Unknown);
  add("element_type", parameter.element_type);
  add("alignment", parameter.alignment);
  add("semantic", parameter.semantic);
  entry["hidden"] = parameter.is_hidden;
  if (!parameter.shape_rule.empty()) entry["shape_rule"] = parameter.shape_rule;
  if (!parameter.stride_rule.empty()) entry["stride_rule"] = parameter.stride_rule;
  if (parameter.tensor_map) entry["tensor_map"] = describe_as_json(*parameter.tensor_map);
  if (parameter.multiple_of > 1) entry["multiple_of"] = parameter.multiple_of;
  if (!parameter.description.empty()) entry["description"] = parameter.description;
  entry["pointer_fields"] = Json::array();
  for (const PointerField& field : parameter.pointer_fields)
    entry["pointer_fields"].push_back(describe_as_json(field));
  if (parameter.layout) add_field_tree(parameter, entry);
  entry["sources"] = std::move(sources);
  return entry;
}

void add_resources(const Kernel& kernel, Json& entry) {
  entry["registers"] = or_null(kernel.registers);
  entry["shared_memory_static"] = or_null(kernel.shared_memory_static);
  entry["shared_memory_reserved"] = or_null(kernel.shared_memory_reserved);
  entry["uses_dynamic_shared"] = or_null(kernel.uses_dynamic_shared);
  entry["local_memory"] = or_null(kernel.local_memory);
  entry["constant_memory"] = or_null(kernel.constant_memory);
  entry["barriers"] = or_null(kernel.barriers);
  entry["code_size"] = or_null(kernel.code_size);
  entry["provisional"] = kernel.is_provisional;
}

void add_limits(const Kernel& kernel, Json& entry) {
  entry["max_threads"] = dims_or_null(kernel.max_threads);
  entry["req_threads"] = dims_or_null(kernel.req_threads);
  entry["max_registers"] = or_null(kernel.max_registers);
  entry["min_blocks_per_sm"] = or_null(kernel.min_blocks_per_sm);
  entry["cluster_dims"] = dims_or_null(kernel.cluster_dims);
  entry["max_cluster_rank"] = or_null(kernel.max_cluster_rank);
  entry["explicit_cluster"] = kernel.explicit_cluster;
  entry["blocks_are_clusters"] = or_null(kernel.blocks_are_clusters);
}

void add_sidecar_facts(const Kernel& kernel, Json& entry) {
  if (kernel.has_sidecar) entry["has_sidecar"] = true;
  if (kernel.block) entry["block"] = kernel.block->axes();
  if (!kernel.grid_rule.empty()) entry["grid"] = kernel.grid_rule;
  if (!kernel.launch_conditions.empty()) entry["launch_conditions"] = kernel.launch_conditions;
  if (kernel.shared_memory_dynamic) entry["shared_memory_dynamic"] = *kernel.shared_memory_dynamic;
  if (kernel.shared_memory_carveout) entry["shared_memory_carveout"] = *kernel.shared_memory_carveout;
  if (kernel.blocks_per_program) entry["blocks_per_program"] = kernel.blocks_per_program->axes();
  if (kernel.is_cooperative) entry["cooperative_launch"] = true;
  if (!kernel.metadata.empty()) entry["metadata"] = Json::parse(kernel.metadata);
}

}  // namespace

Json describe_as_json(const Diagnostic& diagnostic) {
  const Place& place = diagnostic.place;
  return {{"code", to_string(diagnostic.code)},
          {"message", diagnostic.message},
          {"file", text_unless_empty(place.file)},
          {"line", place.line != 0 ? Json(place.line) : Json()},
          {"column", place.line != 0 && place.column != 0 ? Json(place.column) : Json()},
          {"offset", or_null(place.offset)}};
}

Json start_document(std::string_view kind, const Diagnostics& diagnostics) {
  Json document = {{"document", kind},
                   {"format", kDocumentFormat},
                   {"errors", Json::array()},
                   {"warnings", Json::array()}};
  for (const Diagnostic& diagnostic : diagnostics) {
    document[diagnostic.severity == Severity::Error ? "errors" : "warnings"].push_back(
        describe_as_json(diagnostic));
  }
  return document;
}

// The callers come after all places of their own, so that the first two are still the two sides of a race.
Json describe_as_json(std::span<const ThreadPlace> threads) {
  Json places = Json::array();
  for (const ThreadPlace& place : threads) {
    places.push_back({{"file", text_unless_empty(place.file)},
                      {"line", place.line != 0 ? Json(place.line) : Json()},
                      {"ptx_line", place.ptx_line != 0 ? Json(place.ptx_line) : Json()},
                      {"block", place.has_thread ? Json(place.block.axes()) : Json()},
                      {"thread", place.has_thread ? Json(place.thread.axes()) : Json()},
                      {"action", text_unless_empty(place.action)},
                      {"kernel", text_unless_empty(place.kernel)},
                      {"host", text_unless_empty(place.host)},
                      {"caller_of", Json()}});
  }
  for (size_t index = 0; index < threads.size(); ++index) {
    for (const SourceFrame& caller : threads[index].callers) {
      Json place = places[index];
      place.update({{"file", caller.file}, {"line", caller.line}, {"caller_of", index}});
      places.push_back(std::move(place));
    }
  }
  return places;
}

void add_finding(const Finding& finding, Json& document) {
  const Json places = describe_as_json(finding.places);
  document["errors"].back().update({{"kernel", finding.kernel}, {"places", places}});
  Json& findings = document["findings"] = Json::array();
  if (!finding.kind) return;
  // A fault ends its launch, so it is met only once.
  findings.push_back({{"kind", to_string(*finding.kind)},
                      {"kernel", finding.kernel},
                      {"count", 1},
                      {"message", finding.message},
                      {"places", places}});
}

Json describe_as_json(const Kernel& kernel, bool with_parameters) {
  constexpr size_t kMostKeys = 40;
  Json entry = Json::object();
  entry.get_ref<Json::object_t&>().reserve(kMostKeys);  // growing would copy every member
  entry["name"] = kernel.name;
  entry["demangled"] = text_unless_empty(kernel.demangled);
  if (!kernel.file.empty()) entry["file"] = kernel.file;
  entry["image"] = kernel.image;
  entry["kind"] = to_string(kernel.kind);
  entry["target"] = to_string(kernel.target);
  entry["layout_target"] = to_string(kernel.layout_target);
  entry["ptx_version"] = text_or_null(kernel.ptx_version);
  entry["linkage"] = to_string(kernel.linkage);
  entry["valid"] = or_null(kernel.is_valid);
  add_resources(kernel, entry);
  add_limits(kernel, entry);
  add_sidecar_facts(kernel, entry);
  entry["param_bytes"] = or_null(kernel.param_bytes);
  entry["parameter_count"] = kernel.has_signature ? Json(kernel.parameter_count) : Json();
  if (!with_parameters) return entry;
  Json& parameters = entry["parameters"] = kernel.has_signature ? Json::array() : Json();
  for (const Parameter& parameter : kernel.parameters) parameters.push_back(describe_as_json(parameter));
  return entry;
}

Json describe_as_json(const ModuleVariable& variable) {
  Json entry = {{"name", variable.name}, {"demangled", text_unless_empty(variable.demangled)}};
  if (!variable.file.empty()) entry["file"] = variable.file;
  entry["image"] = variable.image;
  entry["space"] = text_or_null(variable.space);
  entry["size"] = variable.size;
  const bool is_pointer = variable.layout && variable.layout->kind == FieldKind::Pointer;
  entry["type"] = variable.is_scalar && !is_pointer ? text_or_null(variable.type) : Json();
  entry["cpp_type"] = nullptr;
  if (variable.layout) add_field_tree(*variable.layout, entry);
  return entry;
}

Json describe_as_json(const Image& image) {
  return {{"index", image.index},
          {"kind", to_string(image.kind)},
          {"target", text_or_null(image.target)},
          {"size", image.size},
          {"stored_size", image.stored.size()},
          {"location", location_of(image)},
          {"fatbin", image.fatbin},
          {"member", text_unless_empty(image.member)},
          {"section", text_unless_empty(image.section)},
          {"offset", image.offset},
          {"compression", to_string(image.compression)},
          {"ptx_version", text_or_null(image.ptx_version)},
          {"source_name", text_unless_empty(image.source_name)},
          {"debug", image.has_debug_info},
          {"obfuscated", image.is_obfuscated},
          {"relocatable", image.is_relocatable},
          {"superseded", image.is_superseded}};
}

Json describe_as_json(const Statistics& statistics) {
  Json files = Json::object();
  for (const auto& [format, count] : statistics.files) files[std::string(to_string(format))] = count;
  return {{"files", std::move(files)},
          {"kernels", statistics.kernels},
          {"valid_kernels", statistics.valid_kernels},
          {"invalid_kernels", statistics.invalid_kernels},
          {"mean_load_ms", statistics.mean_load_ms()},
          {"mean_validation_ms", statistics.mean_validation_ms()}};
}

void write_with_list(const Json& document, std::string_view key, size_t count,
                     const std::function<Json(size_t)>& item, const TextSink& write) {
  write_with_lists(document, std::array{JsonList{key, count, item}}, write);
}

void write_with_lists(const Json& document, std::span<const JsonList> lists, const TextSink& write) {
  constexpr size_t kMostIndented = 100;  // a longer list is for programs, and has one item on each line
  const std::string head = format_json(document);
  write(head.substr(0, head.size() - 2));
  for (const auto& [key, count, item] : lists) {
    write(fmt::format(",\n  \"{}\": [", key));
    for (size_t i = 0; i < count; ++i) {
      write(i == 0 ? "\n    " : ",\n    ");
      write(count <= kMostIndented ? format_json(item(i), 4) : dump(item(i)));
    }
    write(count == 0 ? "]" : "\n  ]");
  }
  write("\n}\n");
}

}  // namespace kernspect
