#include "model/source_kernel.hpp"

#include <algorithm>

#include "model/cpp_name.hpp"
#include "model/layout.hpp"

namespace kernspect {
namespace {

// An array may hold any number of pointers, and `pointer_fields` does not promise them all.
constexpr size_t kMostPointerFields = 256;

void collect_pointers(const Field& field, uint32_t offset, std::vector<PointerField>& found) {
  if (found.size() == kMostPointerFields) return;
  if (field.kind == FieldKind::Pointer)
    return found.push_back({.offset = offset, .element_type = field.type});
  if (field.kind == FieldKind::Struct) {
    for (const Field& member : field.fields) collect_pointers(member, offset + member.offset, found);
  }
  if (field.kind != FieldKind::Array) return;
  const Field& element = field.fields.front();
  for (uint32_t i = 0; i < field.count; ++i) {
    const size_t before = found.size();
    collect_pointers(element, offset + i * element.size, found);
    if (found.size() == before) return;
  }
}

}  // namespace

void number_namesakes(std::span<Field> parameters) {
  std::map<std::string, uint32_t> uses;
  std::map<std::string, uint32_t> seen;
  for (const Field& field : parameters) ++uses[field.name];
  for (Field& field : parameters) {
    if (!field.name.empty() && uses[field.name] > 1) field.name += fmt::format("#{}", seen[field.name]++);
  }
}

std::vector<PointerField> find_pointer_fields(const Field& layout) {
  std::vector<PointerField> found;
  if (layout.kind != FieldKind::Pointer) collect_pointers(layout, 0, found);
  return found;
}

void set_layout(Parameter& parameter, Field layout, Source source) {
  const bool is_pointer = layout.kind == FieldKind::Pointer;
  parameter.size = layout.size;
  parameter.cpp_type = layout.cpp_type;
  if (!layout.name.empty()) parameter.name = {layout.name, source};
  if (const std::optional<uint32_t> alignment = layout.alignment.value())
    parameter.value_alignment = {*alignment, source};
  parameter.is_pointer = {is_pointer, source};
  if (layout.type && is_pointer) parameter.element_type = {*layout.type, source};
  if (layout.type && !is_pointer) parameter.type = {*layout.type, source};
  parameter.pointer_fields = find_pointer_fields(layout);
  parameter.layout = std::make_shared<const Field>(std::move(layout));
}

void lay_out_as_struct(Kernel& kernel) {
  // An alignment may be known only as a range. So this tracks where the parameters end if all have their
  // least alignment, and if all have their most. An offset is known where the two agree.
  uint64_t soonest = 0;
  uint64_t latest = 0;
  const auto certain = [&] {
    return soonest == latest && latest <= UINT32_MAX ? std::optional<uint32_t>(latest) : std::nullopt;
  };
  for (Parameter& parameter : kernel.parameters) {
    soonest = align_up(soonest, parameter.layout->alignment.least);
    latest = align_up(latest, parameter.layout->alignment.most);
    parameter.offset = certain();
    soonest += parameter.size;
    latest += parameter.size;
  }
  const auto is_placed = [](const Parameter& parameter) { return parameter.offset.has_value(); };
  kernel.param_bytes = std::ranges::all_of(kernel.parameters, is_placed) ? certain() : std::nullopt;
}

Kernel describe_named_kernel(std::string symbol, const Target& target) {
  Kernel kernel{
      .name = std::move(symbol), .kind = ImageKind::Riscv, .target = target, .layout_target = target};
  if (const std::optional<CppName> cpp = demangle(kernel.name)) kernel.demangled = cpp->full;
  kernel.pointer_size = target == riscv_target(4) ? 4 : 8;
  kernel.has_signature = false;
  return kernel;
}

Kernel describe_source_kernel(std::string symbol, const Target& target, std::vector<Field> parameters,
                              Source source) {
  Kernel kernel = describe_named_kernel(std::move(symbol), target);
  kernel.has_signature = true;
  number_namesakes(parameters);
  for (Field& field : parameters) {
    Parameter& parameter = kernel.parameters.emplace_back();
    parameter.index = kernel.parameter_count++;
    set_layout(parameter, std::move(field), source);
  }
  lay_out_as_struct(kernel);
  return kernel;
}

Diagnostics check_source_kernel(const Kernel& kernel, std::span<const Place> places) {
  Diagnostics diagnostics;
  for (const Parameter& parameter : kernel.parameters) {
    if (const std::optional<std::string> problem = find_unsupported(*parameter.layout, name_of(parameter))) {
      diagnostics.push_back({.code = ErrorCode::ValidationFailed,
                             .place = places[parameter.index],
                             .message = fmt::format("in kernel '{}', {}", kernel.display_name(), *problem)});
    }
  }
  return diagnostics;
}

std::optional<std::string> explain_unknown_offset(const Kernel& kernel) {
  for (const Parameter& parameter : kernel.parameters) {
    if (parameter.offset || !parameter.layout) continue;
    return fmt::format(
        "in kernel '{0}', the offset of '{1}' is unknown, because debug information does not say whether {2} "
        "is "
        "packed; add KERNSPECT_PROBE({2}), or use the Clang plugin",
        kernel.display_name(), name_of(parameter), parameter.cpp_type);
  }
  return std::nullopt;
}

}  // namespace kernspect
