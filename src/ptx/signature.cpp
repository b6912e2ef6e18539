#include "ptx/signature.hpp"

#include <algorithm>
#include <set>

#include "model/layout.hpp"

namespace kernspect::ptx {
namespace {

// nvcc, clang and Triton all name parameters `KERNEL_param_N`, which tells nobody anything.
bool is_generated_name(std::string_view name, uint32_t index) {
  const std::string suffix = fmt::format("param_{}", index);
  return name == suffix || name.ends_with("_" + suffix);
}

Parameter describe_parameter(const Variable& variable, uint32_t index, uint32_t pointer_size) {
  Parameter parameter;
  parameter.index = index;
  // The driver binds a texture, a surface or a sampler apart from the other arguments.
  const bool takes_room = class_of(variable.type) != TypeClass::Opaque;
  parameter.size = takes_room ? static_cast<uint32_t>(variable.size) : 0;
  parameter.value_alignment = {takes_room ? variable.alignment : 1, Source::Ptx};
  parameter.ptx_type = declared_type(variable);
  if (!is_generated_name(variable.name, index)) parameter.name = {std::string(variable.name), Source::Ptx};

  if (variable.is_pointer) {
    parameter.is_pointer = {true, Source::Ptx};
    if (variable.pointer_space == Space::Shared || variable.pointer_space == Space::Local)
      parameter.is_shared_offset = {true, Source::Ptx};
    // Compilers write `.align 1` when they promise nothing.
    if (variable.pointer_alignment > 1) parameter.alignment = {variable.pointer_alignment, Source::Ptx};
    return parameter;
  }
  if (variable.size != pointer_size || is_float(variable.type) ||
      class_of(variable.type) == TypeClass::Opaque) {
    parameter.is_pointer = {false, Source::Ptx};
  }
  if (const std::optional<ScalarType> type = scalar_type_of(variable.type); type && variable.is_scalar()) {
    parameter.type = {*type, Source::Ptx};
  }
  return parameter;
}

// Returns a kernel's shared variables in the order in which ptxas places them. The used ones come first, and
// among those, the ones of visible symbols come before those of local symbols. The unused ones follow, the
// kernel's own first, and then by the name of their function.
std::vector<const Variable*> shared_variables_in_order(const Module& module, uint32_t kernel) {
  std::vector<uint32_t> functions = module.reachable_from(kernel);
  std::set<uint32_t> used_globals;
  for (const uint32_t index : functions) {
    used_globals.insert(module.functions[index].used_variables.begin(),
                        module.functions[index].used_variables.end());
  }

  std::vector<const Variable*> order;
  const auto add_own = [&order](const Function& function, bool is_used) {
    for (const SharedDeclaration& declaration : function.shared_variables) {
      if (declaration.is_used == is_used) order.push_back(&declaration.variable);
    }
  };
  for (const bool is_local : {false, true}) {
    for (const uint32_t index : used_globals) {
      const Variable& variable = module.variables[index];
      if (variable.space == Space::Shared && (variable.linkage == Linkage::Local) == is_local)
        order.push_back(&variable);
    }
    for (const uint32_t index : functions) {
      if ((module.functions[index].linkage == Linkage::Local) == is_local)
        add_own(module.functions[index], true);
    }
  }
  std::ranges::sort(functions, {},
                    [&](uint32_t index) { return std::pair(index != kernel, module.functions[index].name); });
  for (const uint32_t index : functions) add_own(module.functions[index], false);
  return order;
}

// Returns the alignment at which dynamic shared memory starts. Any dynamic array in the module, used or not,
// pads the static size of every kernel to that.
uint64_t dynamic_alignment(const Module& module, const std::vector<const Variable*>& own) {
  constexpr uint32_t kLeast = 16;
  uint32_t alignment = module.dynamic_shared_alignment;
  for (const Variable* variable : own) {
    if (variable->is_dynamic_shared()) alignment = std::max(alignment, variable->alignment);
  }
  return alignment == 0 ? 1 : std::max(alignment, kLeast);
}

}  // namespace

std::string declared_type(const Variable& variable) {
  std::string text = variable.vector_size > 1 ? fmt::format(".v{}", variable.vector_size) : "";
  text += to_string(variable.type);
  if (variable.is_array)
    text += fmt::format("[{}]", variable.size / bytes_of(variable.type) / variable.vector_size);
  return text;
}

SharedLayout lay_out_shared(const Module& module, uint32_t kernel) {
  const std::vector<const Variable*> variables = shared_variables_in_order(module, kernel);
  SharedLayout layout;
  layout.variables = variables;
  for (const Variable* variable : variables) {
    if (variable->is_dynamic_shared()) continue;
    const uint64_t offset = align_up(layout.static_size, variable->alignment);
    layout.offsets[variable->position.offset] = offset;
    layout.static_size = offset + variable->size * variable->range.value_or(1);
  }
  layout.static_size = align_up(layout.static_size, dynamic_alignment(module, variables));
  for (const Variable* variable : variables) {
    if (!variable->is_dynamic_shared()) continue;
    layout.offsets[variable->position.offset] = layout.static_size;
    layout.uses_dynamic = true;
  }
  return layout;
}

ModuleVariable describe_variable(const Variable& variable) {
  ModuleVariable described{.name = std::string(variable.name),
                           .size = variable.size,
                           .type = scalar_type_of(variable.type),
                           .is_scalar = variable.is_scalar()};
  described.space = variable.space == Space::Const ? VariableSpace::Constant : VariableSpace::Global;
  if (variable.is_managed) described.space = VariableSpace::Managed;
  described.set_initial_bytes(variable.initial_bytes);
  for (const Relocation& relocation : variable.relocations) {
    const uint32_t size = std::min<uint32_t>(relocation.size, sizeof(uint64_t));
    if (relocation.offset + size <= variable.size)
      described.add_pointer({relocation.offset, size}, relocation.symbol, relocation.addend);
  }
  return described;
}

Kernel describe_kernel(const Module& module, uint32_t function, const Target& layout_target) {
  const Function& source = module.functions[function];
  assert(source.is_kernel);
  Kernel kernel;
  kernel.name = source.name;
  kernel.linkage = source.linkage;
  kernel.image_bytes = source.body_size;
  kernel.target = module.target;
  kernel.layout_target = layout_target;
  kernel.ptx_version = module.version;
  kernel.pointer_size = module.address_bits / 8;
  for (const Variable& variable : source.parameters) {
    kernel.parameters.push_back(describe_parameter(variable, kernel.parameter_count++, kernel.pointer_size));
  }
  lay_out_parameters(kernel);

  const SharedLayout shared = lay_out_shared(module, function);
  kernel.shared_memory_static = shared.static_size;
  kernel.uses_dynamic_shared = shared.uses_dynamic;
  kernel.constant_memory = module.constant_bytes;

  kernel.max_threads = source.directives.max_threads;
  kernel.req_threads = source.directives.req_threads;
  kernel.cluster_dims = source.directives.cluster_dims;
  kernel.max_registers = source.directives.max_registers;
  kernel.min_blocks_per_sm = source.directives.min_blocks_per_sm;
  kernel.max_cluster_rank = source.directives.max_cluster_rank;
  kernel.explicit_cluster = source.directives.explicit_cluster;
  kernel.blocks_are_clusters = source.directives.blocks_are_clusters;
  return kernel;
}

}  // namespace kernspect::ptx
