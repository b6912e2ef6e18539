#include "sidecar/read_entry.hpp"

#include <bit>

#include "base/text.hpp"
#include "sidecar/dialect.hpp"
#include "sidecar/field_json.hpp"
#include "sidecar/tensor_map_json.hpp"

namespace kernspect {
namespace {

void read_written_type(ObjectReader& in, SidecarParameter& parameter) {
  Stated<std::string> text;
  in.read("type", text);
  if (!text) return;
  const WrittenType type = parse_written_type(*text);
  if (type.is_pointer && parameter.is_pointer && !*parameter.is_pointer) {
    return in.report(text.where, fmt::format("\"{}\" is a pointer, but this parameter is said to be none",
                                             printable(*text)));
  }
  if (type.is_pointer) parameter.is_pointer = {true, true, text.where};
  if (type.scalar) {
    Stated<ScalarType>& target = *parameter.is_pointer ? parameter.element_type : parameter.type;
    if (!target) target = {true, *type.scalar, text.where};
  } else if (!type.is_pointer) {
    in.report(text.where, fmt::format("\"{}\" is not a known type, so it is not checked", printable(*text)),
              Severity::Warning);
  }
}

SidecarParameter read_parameter(ObjectReader& in) {
  SidecarParameter parameter;
  parameter.where = in.where();
  in.read("index", parameter.index);
  in.read("name", parameter.name);
  in.read("description", parameter.description);
  in.read("ptx_type", parameter.ptx_type);
  in.read("size", parameter.size);
  in.read("offset", parameter.offset);
  in.read("value_alignment", parameter.value_alignment);
  in.read("is_pointer", parameter.is_pointer);
  in.read("isPointer", parameter.is_pointer);
  in.read("alignment", parameter.alignment);
  in.read("element_type", parameter.element_type);
  read_written_type(in, parameter);
  in.read("direction", parameter.direction);
  in.read("semantic", parameter.semantic);
  in.read("shape_rule", parameter.shape_rule);
  in.read_expressions("stride_rule", parameter.stride_rule);
  in.read("multiple_of", parameter.multiple_of);
  in.read("hidden", parameter.hidden);
  in.read("scratch_bytes", parameter.scratch_bytes);
  read_tensor_map(in, parameter.tensor_map);
  read_field_tree(in, parameter);
  if ((*parameter.shape_rule).empty()) parameter.shape_rule = {};
  if (*parameter.alignment == 0) parameter.alignment = {};
  if (parameter.alignment && !std::has_single_bit(*parameter.alignment)) {
    in.report(parameter.alignment.where,
              fmt::format("alignment {} is not a power of two", *parameter.alignment));
  }
  in.finish({"pointer_fields"});
  return parameter;
}

}  // namespace

SidecarKernel read_entry(ObjectReader& in) {
  constexpr uint32_t kWhole = 100;
  SidecarKernel kernel;
  kernel.where = in.where();
  in.read("name", kernel.name);
  in.read("entryPoint", kernel.name);
  in.read("max_threads", kernel.max_threads);
  in.read("req_threads", kernel.req_threads);
  in.read("blockSize", kernel.block);
  in.read("block", kernel.block);
  in.read_expressions("grid", kernel.grid);
  in.read_expressions("launch_conditions", kernel.launch_conditions);
  in.read("shared_memory_static", kernel.shared_memory_static);
  in.read("uses_dynamic_shared", kernel.uses_dynamic_shared);
  in.read("sharedMemoryBytes", kernel.shared_memory_dynamic);
  in.read("shared_memory_dynamic", kernel.shared_memory_dynamic);
  in.read("shared_memory_carveout", kernel.shared_memory_carveout);
  if (*kernel.shared_memory_carveout > kWhole)
    in.report(kernel.shared_memory_carveout.where, "the carveout is a percentage, from 0 to 100");
  in.read("blocks_per_program", kernel.blocks_per_program);
  in.read("cooperative_launch", kernel.cooperative_launch);
  kernel.is_for_triton = in.has("triton_constants");
  in.read("ptx_version", kernel.ptx_version);
  in.read("target_sm", kernel.target);
  in.read("target_arch", kernel.target);

  Stated<std::vector<ObjectReader>> list;
  in.read_objects("parameters", list);
  kernel.parameters = {list.is_stated, {}, list.where};
  for (ObjectReader& item : list.value) kernel.parameters.value.push_back(read_parameter(item));
  const Json rest = in.finish({"version", "category", "summary", "tags", "generated", "needs_review",
                               "$schema", "removed_parameters"});
  const bool is_unreviewed =
      rest.value("generated", Json()) == true && rest.value("needs_review", Json()) == true;
  for (SidecarParameter& parameter : kernel.parameters.value) parameter.is_unreviewed = is_unreviewed;
  if (!rest.empty()) kernel.metadata = rest.dump();
  return kernel;
}

}  // namespace kernspect
