#include "loader/declared_types.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "formats/amdgpu.hpp"
#include "formats/cubin_variables.hpp"
#include "model/cpp_name.hpp"
#include "model/source_kernel.hpp"
#include "model/typed_parameter.hpp"
#include "ptx/signature.hpp"

namespace kernspect {
namespace {

// For each declaration, the index of its parameter if that is sure.
using Places = std::vector<std::optional<size_t>>;

Diagnostic warning_about(const std::string& file, std::string message) {
  return {Severity::Warning, ErrorCode::ValidationFailed, {file}, std::move(message)};
}

Diagnostic types_are_unknown(const std::string& file, const Error& error) {
  return warning_about(file, "source types are unknown: " + error.diagnostic().message);
}

// Returns true if the two agree in being a pointer, a scalar or a struct, as far as the parameter shows that.
bool is_of_its_kind(const Field& type, const Parameter& parameter) {
  const bool is_declared = parameter.is_pointer && parameter.is_pointer.source() != Source::Inferred;
  if (type.kind == FieldKind::Pointer) return !is_declared || *parameter.is_pointer;
  if (type.kind == FieldKind::Unsupported) return true;
  return !(is_declared && *parameter.is_pointer) && !(type.is_record() && parameter.type);
}

// Pairs declarations with parameters where some declarations may be missing. nvcc leaves out a parameter that
// is never used, if it is __grid_constant__ or has more than 128 bytes. The others keep their order, so each
// is placed as early as its size and kind allow, and then as late. Where both agree, its place is sure.
Places place_by_size(std::span<const SourceDeclaration> declared, std::span<const Parameter> parameters) {
  const auto fits = [&](size_t declaration, size_t position) {
    const SourceDeclaration& each = declared[declaration];
    if (!each.is_known) return true;
    return each.type.size == parameters[position].size &&
           (declared.size() == parameters.size() || is_of_its_kind(each.type, parameters[position]));
  };
  Places places;
  for (size_t position = 0; position < parameters.size() && places.size() < declared.size(); ++position) {
    if (fits(places.size(), position)) places.emplace_back(position);
  }
  if (places.size() < declared.size()) return {};
  for (size_t position = parameters.size(), left = declared.size(); position-- > 0 && left > 0;) {
    if (fits(left - 1, position) && places[--left] != position) places[left].reset();
  }
  return places;
}

// Pairs a function's declarations with the kernel's parameters. Only nvcc's are trusted to be in order, since
// another compiler may describe a function as it was before it rewrote the parameters.
Places place_declarations(const DeclaredFunction& function, const Kernel& kernel) {
  const auto hidden = std::ranges::find(kernel.parameters, true, &Parameter::is_hidden);
  const std::span<const Parameter> parameters(kernel.parameters.begin(), hidden);
  if (function.parameters.size() != parameters.size())
    return function.is_from_nvcc ? place_by_size(function.parameters, parameters) : Places();
  if (!function.is_from_nvcc) return place_by_size(function.parameters, parameters);
  Places in_order;
  for (const Parameter& parameter : parameters) in_order.emplace_back(parameter.index);
  return in_order;
}

// Returns a clause that gives both sizes, or "" if they agree.
std::string compare_sizes(const Field& declared, uint64_t size) {
  if (declared.size == size || declared.kind == FieldKind::Unsupported) return "";
  return fmt::format("the debug information gives it {}, but the code gives it {}",
                     count_of(declared.size, "byte"), size);
}

// Gives types to the parameters that nvcc has left out. Such a type is still described, and the kernel's
// mangled name says which it is.
void add_types_by_name(const SourceTypes& types, Kernel& kernel) {
  const std::optional<CppName> cpp = demangle(kernel.name);
  for (Parameter& parameter : kernel.parameters) {
    if (!cpp || parameter.layout || parameter.cpp_type.empty()) continue;
    // In a template, `T::type` may stand for anything.
    if (cpp->is_template() && parameter.cpp_type.find("::") != std::string::npos) continue;
    std::optional<SourceDeclaration> record = types.find_record(parameter.cpp_type);
    if (record && record->type.is_record() && record->type.size == parameter.size)
      add_layout(parameter, std::move(record->type), Source::Dwarf);
  }
}

// Returns false for a name such as "param_1", which always means the second parameter, whatever any is
// called.
bool is_usable_name(const std::string& name) {
  return !name.empty() && !parse_unsigned(name.starts_with("param_") ? name.substr(6) : name);
}

// Returns true for a variable that the user did not write, such as a string or a table of virtual functions.
bool is_compilers_own(const ModuleVariable& variable) {
  constexpr auto kSymbols = std::to_array<std::string_view>({"$", "_$", ".", "llvm.", "_ZT", "_ZG"});
  constexpr auto kNames = std::to_array<std::string_view>({"cuda::std::", "thrust::", "__"});
  const std::string& name = variable.display_name();
  const auto starts_symbol = [&](std::string_view start) { return variable.name.starts_with(start); };
  const auto starts_name = [&](std::string_view start) { return name.starts_with(start); };
  // nvcc names a function's constants after the function, with a dollar sign and a number.
  const size_t dollar = variable.name.rfind('$');
  const bool is_numbered = dollar != std::string::npos && parse_unsigned(variable.name.substr(dollar + 1));
  return is_numbered || std::ranges::any_of(kSymbols, starts_symbol) ||
         std::ranges::any_of(kNames, starts_name);
}

std::vector<ModuleVariable> read_bare_variables(const Image& image, const OpenImage& open,
                                                const std::string& name) {
  if (image.kind == ImageKind::Cubin) return read_cubin_variables(ByteReader(open.content.bytes(), name));
  if (image.kind == ImageKind::Amdgpu) return read_amdgpu_variables(ByteReader(open.content.bytes(), name));
  std::vector<ModuleVariable> variables;
  if (!open.module) return variables;
  for (const ptx::Variable& variable : open.module->variables) {
    if (variable.is_device_memory()) variables.push_back(ptx::describe_variable(variable));
  }
  return variables;
}

void add_declared_type(const SourceTypes& types, const std::string& name, ModuleVariable& variable,
                       Diagnostics& warnings) {
  std::optional<SourceDeclaration> declared = types.find_variable(variable.name);
  if (!declared) return;
  const std::string problem =
      declared->is_known ? compare_sizes(declared->type, variable.size) : declared->type.problem;
  if (!problem.empty()) {
    warnings.push_back(warning_about(
        name, fmt::format("the type of the variable '{}' is unknown: {}", variable.display_name(), problem)));
  } else if (declared->type.kind != FieldKind::Unsupported) {
    add_layout(variable, std::move(declared->type));
  }
}

}  // namespace

Diagnostics add_declared_types(const SourceTypes& types, const std::string& name, Kernel& kernel) try {
  std::optional<DeclaredFunction> function = types.find_kernel(kernel.name);
  if (!function) return {};
  const Places places = place_declarations(*function, kernel);
  std::vector<Field> fields;
  for (SourceDeclaration& declared : function->parameters) fields.push_back(std::move(declared.type));
  number_namesakes(fields);
  Diagnostics warnings;
  for (size_t i = 0; i < places.size(); ++i) {
    const std::optional<size_t> place = places[i];
    if (!place) continue;
    Parameter& parameter = kernel.parameters[*place];
    if (is_usable_name(fields[i].name)) parameter.name.fill_from({fields[i].name, Source::Dwarf});
    const std::string problem =
        function->parameters[i].is_known ? compare_sizes(fields[i], parameter.size) : fields[i].problem;
    if (!problem.empty()) {
      warnings.push_back(
          warning_about(name, fmt::format("in kernel '{}', the type of '{}' is unknown: {}",
                                          kernel.display_name(), name_of(parameter), problem)));
    } else if (fields[i].kind != FieldKind::Unsupported) {
      add_layout(parameter, std::move(fields[i]), Source::Dwarf);
    }
  }
  if (function->is_from_nvcc && fields.size() < kernel.parameters.size()) add_types_by_name(types, kernel);
  return warnings;
} catch (const Error& error) {
  return {types_are_unknown(name, error)};
}

void add_layout(ModuleVariable& variable, Field layout) {
  assert(layout.size == variable.size);
  layout.name.clear();
  const Field* element = &layout;
  while (element->is_sequence()) element = &element->fields.front();
  variable.is_scalar = layout.kind == FieldKind::Scalar || layout.kind == FieldKind::Pointer;
  if (element->kind != FieldKind::Pointer)
    variable.type = element->kind == FieldKind::Scalar ? element->type : std::nullopt;
  variable.layout = std::make_shared<const Field>(std::move(layout));
}

std::vector<ModuleVariable> read_variables(const Image& image, const OpenImage& open, const std::string& name,
                                           Diagnostics& warnings) {
  std::vector<ModuleVariable> variables;
  try {
    variables = read_bare_variables(image, open, name);
  } catch (const Error& error) {
    // The kernels may be sound all the same.
    warnings.push_back({Severity::Warning, ErrorCode::ExtractionFailed, error.diagnostic().place,
                        "the variables cannot be read: " + error.diagnostic().message});
  }
  for (ModuleVariable& variable : variables) {
    variable.image = image.index;
    variable.demangled = demangle_data_name(variable.name).value_or("");
  }
  std::erase_if(variables, is_compilers_own);
  if (!open.types) return variables;
  try {
    for (ModuleVariable& variable : variables) add_declared_type(*open.types, name, variable, warnings);
  } catch (const Error& error) {
    warnings.push_back(types_are_unknown(name, error));
  }
  return variables;
}

}  // namespace kernspect
