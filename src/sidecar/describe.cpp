#include "sidecar/describe.hpp"

#include "sidecar/field_json.hpp"

namespace kernspect {
namespace {

Json dims_or_null(const std::optional<Dim3>& dims) {
  return dims ? Json(dims->axes()) : Json();
}

Json semantic_of(const Parameter& parameter) {
  if (parameter.semantic) return *parameter.semantic;
  if (parameter.direction.is(Direction::In)) return "input_buffer";
  return parameter.direction.is(Direction::Out) ? Json("output_buffer") : Json();
}

Json describe_parameter(const Parameter& parameter, ImageKind kind) {
  Json entry = {
      {"index", parameter.index}, {"name", name_of(parameter)}, {"description", parameter.description}};
  if (!parameter.ptx_type.empty()) entry["ptx_type"] = parameter.ptx_type;
  if (parameter.ptx_type.empty() || parameter.layout) entry["size"] = parameter.size;
  // Other code gives these itself, and they may differ from one GPU to the next.
  if (parameter.layout && kind == ImageKind::Riscv) {
    entry["offset"] = or_null(parameter.offset);
    entry["value_alignment"] = or_null(parameter.value_alignment.value());
  }
  entry["is_pointer"] = or_null(parameter.is_pointer.value());
  const bool is_signless_enum = parameter.type && parameter.layout && parameter.layout->is_signless;
  if (parameter.knows_sign() || is_signless_enum) entry["type"] = to_string(*parameter.type);
  if (!parameter.is_pointer.is(false)) {
    entry["alignment"] = or_null(parameter.alignment.value());
    entry["element_type"] = text_or_null(parameter.element_type.value());
    entry["direction"] = to_string(parameter.direction.value().value_or(Direction::Unknown));
    entry["shape_rule"] = nullptr;
  }
  if (parameter.multiple_of > 1) entry["multiple_of"] = parameter.multiple_of;
  entry["semantic"] = semantic_of(parameter);
  if (parameter.is_hidden) {
    entry["hidden"] = true;
    entry["scratch_bytes"] = parameter.scratch_bytes;
  }
  if (parameter.layout) add_field_tree(parameter, entry);
  return entry;
}

}  // namespace

Json describe_for_sidecar(const Kernel& kernel) {
  Json entry = {{"name", kernel.name},         {"version", "1.0"},      {"category", ""},
                {"summary", kernel.demangled}, {"tags", Json::array()}, {"generated", true},
                {"needs_review", true}};
  if (kernel.target.is_nvidia()) {
    entry["ptx_version"] = text_or_null(kernel.ptx_version);
    entry["target_sm"] = kernel.target.number != 0 ? Json(to_string(kernel.target)) : Json();
  } else {
    entry["target_arch"] = to_string(kernel.target);
  }
  entry["max_threads"] = dims_or_null(kernel.max_threads);
  entry["req_threads"] = dims_or_null(kernel.req_threads);
  entry["shared_memory_static"] = or_null(kernel.shared_memory_static);
  entry["uses_dynamic_shared"] = or_null(kernel.uses_dynamic_shared);
  if (kernel.shared_memory_dynamic) entry["shared_memory_dynamic"] = *kernel.shared_memory_dynamic;
  if (kernel.blocks_per_program) entry["blocks_per_program"] = kernel.blocks_per_program->axes();
  if (kernel.is_cooperative) entry["cooperative_launch"] = true;
  if (!kernel.has_signature) return entry;
  entry["parameters"] = Json::array();
  for (const Parameter& parameter : kernel.parameters) {
    if (!is_filled_by_runtime(kernel, parameter))
      entry["parameters"].push_back(describe_parameter(parameter, kernel.kind));
  }
  return entry;
}

}  // namespace kernspect
