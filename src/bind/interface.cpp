#include "bind/interface.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "bind/signature.hpp"
#include "model/cpp_name.hpp"

namespace kernspect::binding {
namespace {

// Scores how much a build says of its parameters, so that the one with debug information is preferred.
size_t count_facts(const Kernel& kernel) {
  size_t count = 0;
  for (const Parameter& each : kernel.parameters)
    count += (each.layout ? 8 : 0) + (each.name ? 1 : 0) + (each.type ? 1 : 0) + (each.is_pointer ? 1 : 0);
  return count;
}

std::string describe_build(const Kernel& kernel) {
  return fmt::format("image {} ({} {})", kernel.image, to_string(kernel.target), to_string(kernel.kind));
}

void require_alike(const Kernel& chosen, const Kernel& other, const std::string& file) {
  const std::vector<std::string> differences = differences_for_binding(chosen, other);
  if (differences.empty()) return;
  throw Error(ErrorCode::AmbiguousKernel, {file},
              "no one binding fits '{}' in both {} and {}, so choose one of them\n  {}",
              printable(chosen.display_name()), describe_build(chosen), describe_build(other),
              printable_lines(join(differences, "\n  ")));
}

// Returns one build of each kernel. They are in the order of their symbols, so that the output does not
// change with the compiler's order.
std::vector<const Kernel*> choose_builds(const Inspection& inspection, const std::string& file,
                                         Diagnostics& warnings) {
  std::map<std::string_view, std::vector<const Kernel*>> builds;
  for (const Kernel& kernel : inspection.kernels) builds[kernel.name].push_back(&kernel);
  std::vector<const Kernel*> chosen;
  for (auto& [symbol, all] : builds) {
    std::erase_if(all, [](const Kernel* each) { return !each->has_signature; });
    if (all.empty() || !is_plain_ascii(symbol)) {
      warnings.push_back(
          {Severity::Warning,
           ErrorCode::InvalidFormat,
           {file},
           fmt::format("'{}' gets no binding, since {}", printable(symbol),
                       all.empty() ? "its parameters are unknown" : "its symbol is not ASCII")});
      continue;
    }
    chosen.push_back(
        *std::ranges::max_element(all, {}, [](const Kernel* each) { return count_facts(*each); }));
    for (const Kernel* other : all) require_alike(*chosen.back(), *other, file);
  }
  return chosen;
}

// A kernel's symbol changes with its parameters. So where its C++ name is enough to find it, a binding goes
// by that, and can then say what has changed instead of only that the kernel is gone.
class KernelNames {
 public:
  explicit KernelNames(const Inspection& listing) {
    for (const Kernel& kernel : listing.kernels) {
      meanings_[kernel.name].insert(kernel.name);
      const std::optional<CppName> cpp = demangle(kernel.name);
      if (!cpp) continue;
      for (const std::string_view form :
           {std::string_view(cpp->qualified), cpp->without_template_arguments(), cpp->base()})
        meanings_[std::string(form)].insert(kernel.name);
      overloads_[cpp->qualified].insert(kernel.name);
    }
  }

  void name(const Kernel& kernel, BoundKernel& bound) {
    bound.name = bound.key = kernel.name;
    const std::optional<CppName> cpp = demangle(kernel.name);
    if (!cpp) return;
    bound.name = overloads_[cpp->qualified].size() > 1 ? cpp->without_return_type() : cpp->qualified;
    if (meanings_[cpp->qualified].size() == 1 && is_plain_ascii(cpp->qualified)) bound.key = cpp->qualified;
  }

 private:
  std::map<std::string, std::set<std::string>> meanings_;  // the symbols that each name matches
  std::map<std::string, std::set<std::string>> overloads_;
};

bool is_tensor_map(const Parameter& parameter) {
  return parameter.tensor_map || parameter.cpp_type.starts_with("CUtensorMap") ||
         (parameter.layout && parameter.layout->type_name.starts_with("CUtensorMap"));
}

BoundParameter describe_pointer(const Parameter& parameter, const std::string& hint, TypeTable& types) {
  BoundParameter bound{name_of(parameter), Passing::Memory};
  bound.is_const = parameter.cpp_type.ends_with("const*");
  if (parameter.layout) {
    bound.type = types.add_pointee(*parameter.layout, hint);
    bound.is_const = bound.is_const || parameter.layout->points_to_const;
  }
  // What was inferred from the code may change with any edit, so it is no part of a binding.
  if (bound.type == nullptr && parameter.element_type && parameter.element_type.source() != Source::Inferred)
    bound.type = types.add_scalar(*parameter.element_type);
  return bound;
}

// Returns null if the parameter may as well be a number as a pointer.
const Type* type_of_value(const Kernel& kernel, const Parameter& parameter, const std::string& hint,
                          TypeTable& types) {
  const Field* tree = parameter.layout.get();
  if (tree != nullptr && tree->size == parameter.size && tree->kind != FieldKind::Unsupported) {
    const Type* type = types.add(*tree, hint);
    if (type->kind == TypeKind::Pointer) return nullptr;
    return type->kind == TypeKind::Array ? types.add_wrapper(hint, type->size, 1, type) : type;
  }
  const bool may_be_pointer = !parameter.is_pointer && parameter.size == kernel.pointer_size;
  if (parameter.type && may_be_pointer && !is_float(*parameter.type)) return nullptr;
  if (parameter.type) return types.add_scalar(*parameter.type);
  const bool is_aggregate = parameter.ptx_type.ends_with(']') || parameter.size > kernel.pointer_size;
  if (!is_aggregate || parameter.size == 0) return nullptr;
  return types.add_opaque(parameter.cpp_type.empty() ? hint : parameter.cpp_type, parameter.size,
                          parameter.pointer_fields, kernel.pointer_size);
}

BoundParameter describe_parameter(const Kernel& kernel, const Parameter& parameter, const std::string& owner,
                                  TypeTable& types) {
  const std::string hint = owner + "_" + name_of(parameter);
  if (parameter.is_shared_offset) return {name_of(parameter)};
  if (parameter.is_pointer.is(true)) return describe_pointer(parameter, hint, types);
  const Type* type = is_tensor_map(parameter) ? nullptr : type_of_value(kernel, parameter, hint, types);
  return {name_of(parameter), type != nullptr ? Passing::Value : Passing::Any, type};
}

// Returns false for the compiler's own variables and the statics of functions, which get no binding.
bool is_for_host(const ModuleVariable& variable) {
  const std::string& name = variable.name;
  return variable.size != 0 && is_plain_ascii(name) && !name.starts_with('$') && !name.starts_with("__") &&
         !name.starts_with("_ZZ");
}

const Type* type_of_variable(const ModuleVariable& variable, TypeTable& types) {
  if (variable.layout && variable.layout->size == variable.size)
    return types.add(*variable.layout, variable.display_name() + "_type");
  // Compilers declare a struct as 8-bit integers and a half as a 16-bit one, so only wider types are
  // believed.
  const bool is_typed =
      variable.type && size_of(*variable.type) > 2 && variable.size % size_of(*variable.type) == 0;
  const Type* element = types.add_scalar(is_typed ? *variable.type : ScalarType::U8);
  return is_typed && variable.is_scalar ? element : types.add_array(element, variable.size / element->size);
}

VariableGroup describe_group(std::vector<ModuleVariable> variables, TypeTable& types) {
  std::erase_if(variables, [](const ModuleVariable& each) { return !is_for_host(each); });
  std::ranges::sort(variables, {}, &ModuleVariable::name);
  std::map<std::string, size_t> counts;
  for (const ModuleVariable& variable : variables) ++counts[variable.display_name()];
  VariableGroup group{.signature = write_variables(variables)};
  for (const ModuleVariable& variable : variables) {
    const std::string& name = variable.display_name();
    // In an anonymous namespace, the symbol changes with the file and the C++ name does not.
    const bool goes_by_name = counts[name] == 1 && is_plain_ascii(name);
    group.variables.push_back({name, goes_by_name ? name : variable.name, type_of_variable(variable, types),
                               fmt::format("The variable {}: {}", name, describe_type(variable))});
  }
  return group;
}

class GroupFinder {
 public:
  GroupFinder(const Binary& binary, Interface& interface) : binary_(binary), interface_(interface) {
    for (const Image* image : binary.images()) images_[image->index] = image;
  }

  std::optional<size_t> group_of(const Kernel& kernel) {
    const auto [found, is_new] = by_image_.try_emplace(kernel.image);
    if (!is_new) return found->second;
    VariableGroup group = describe_group(binary_.variables_of(*images_.at(kernel.image)), interface_.types);
    if (group.variables.empty()) return std::nullopt;
    const auto [same, is_first] = by_signature_.try_emplace(group.signature, interface_.groups.size());
    if (is_first) interface_.groups.push_back(std::move(group));
    return found->second = same->second;
  }

 private:
  const Binary& binary_;
  Interface& interface_;
  std::map<uint32_t, const Image*> images_;
  std::map<uint32_t, std::optional<size_t>> by_image_;
  std::map<std::string, size_t> by_signature_;
};

}  // namespace

Interface describe_interface(const Binary& binary, const std::string& pattern, Diagnostics& warnings) {
  const Inspection inspection = binary.inspect({Depth::Analysis, pattern});
  if (const Diagnostic* error = first_error(inspection.diagnostics)) throw Error(*error);
  append(warnings, inspection.diagnostics);
  const std::vector<const Kernel*> builds = choose_builds(inspection, binary.name(), warnings);
  if (builds.empty())
    throw Error(ErrorCode::KernelNotFound, {binary.name()},
                "there is no kernel with known parameters to bind");

  Interface interface{.kernels = std::vector<BoundKernel>(builds.size())};
  KernelNames names(binary.inspect({Depth::Listing}));
  GroupFinder groups(binary, interface);
  // A struct that is passed by value comes first, since its tree says more than that of a pointee.
  for (size_t i = 0; i < builds.size(); ++i) {
    names.name(*builds[i], interface.kernels[i]);
    for (const Parameter& parameter : builds[i]->parameters) {
      if (!parameter.is_hidden && !parameter.is_pointer.is(true))
        describe_parameter(*builds[i], parameter, interface.kernels[i].name, interface.types);
    }
  }
  for (size_t i = 0; i < builds.size(); ++i) {
    BoundKernel& bound = interface.kernels[i];
    bound.text = signature_of(*builds[i]);
    bound.signature = write_signature(*builds[i]);
    bound.group = groups.group_of(*builds[i]);
    for (const Parameter& parameter : builds[i]->parameters) {
      if (!parameter.is_hidden)
        bound.parameters.push_back(describe_parameter(*builds[i], parameter, bound.name, interface.types));
    }
  }
  return interface;
}

}  // namespace kernspect::binding
