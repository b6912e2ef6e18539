#include "model/kernel.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/enum_names.hpp"
#include "base/text.hpp"
#include "model/cpp_name.hpp"

namespace kernspect {
namespace {

constexpr EnumNames<Source, 7> kSources = {
    {"binary", "ptx", "mangled_name", "inferred", "sidecar", "dwarf", "compiler"}};
constexpr EnumNames<Direction, 5> kDirections = {{"in", "out", "inout", "unused", "unknown"}};
constexpr EnumNames<Linkage, 3> kLinkages = {{"local", "weak", "global"}};

}  // namespace

std::string_view to_string(Source source) {
  return kSources.name(source);
}

std::optional<Source> parse_source(std::string_view text) {
  return kSources.find(text);
}

std::string_view to_string(Direction direction) {
  return kDirections.name(direction);
}

std::optional<Direction> parse_direction(std::string_view text) {
  return kDirections.find(to_lower(text));
}

std::string_view to_string(Linkage linkage) {
  return kLinkages.name(linkage);
}

uint64_t Dim3::volume() const {
  uint64_t product = 0;
  return __builtin_mul_overflow(uint64_t{x} * y, z, &product) ? UINT64_MAX : product;
}

std::string to_string(Dim3 dims) {
  return fmt::format("{},{},{}", dims.x, dims.y, dims.z);
}

std::string name_of(const Parameter& parameter) {
  return parameter.name ? *parameter.name : fmt::format("param_{}", parameter.index);
}

std::string describe_type(const Parameter& parameter) {
  if (!parameter.cpp_type.empty()) return parameter.cpp_type;
  if (parameter.tensor_map) return "tensor map";
  if (parameter.is_pointer.is(true)) {
    return parameter.element_type ? fmt::format("{}*", to_string(*parameter.element_type)) : "pointer";
  }
  if (parameter.type) return std::string(to_string(*parameter.type));
  return count_of(parameter.size, "byte");
}

std::string signature_of(const Kernel& kernel) {
  std::vector<std::string> parameters;
  if (!kernel.has_signature) parameters.emplace_back("unknown parameters");
  for (const Parameter& parameter : kernel.parameters) {
    if (parameter.is_hidden) continue;
    parameters.push_back(fmt::format("{} {}", describe_type(parameter), name_of(parameter)));
  }
  const std::optional<CppName> cpp = demangle(kernel.name);
  return fmt::format("{}({})", cpp ? cpp->qualified : kernel.name, join(parameters, ", "));
}

std::vector<std::string> names_of_kernel(const std::string& symbol) {
  std::vector<std::string> names = {symbol};
  const std::optional<CppName> cpp = demangle(symbol);
  if (!cpp) return names;
  for (const std::string_view name :
       {std::string_view(cpp->full), cpp->without_return_type(), std::string_view(cpp->qualified),
        cpp->without_template_arguments(), cpp->base()}) {
    if (std::ranges::count(names, name) == 0) names.emplace_back(name);
  }
  return names;
}

const Parameter* find_parameter(const Kernel& kernel, std::string_view key) {
  // An index comes first, so that param_N means parameter N whatever the others are called.
  const std::optional<uint64_t> index = parse_unsigned(key.starts_with("param_") ? key.substr(6) : key);
  if (index) return *index < kernel.parameters.size() ? &kernel.parameters[*index] : nullptr;
  for (const Parameter& parameter : kernel.parameters) {
    if (parameter.name && *parameter.name == key) return &parameter;
  }
  return nullptr;
}

}  // namespace kernspect
