#include "loader/borrowed_types.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "loader/declared_types.hpp"
#include "model/typed_parameter.hpp"

namespace kernspect {
namespace {

// Returns a name by which two builds can be paired. A symbol that is private to its file has a hash of the
// build in it, which this leaves out.
std::string lasting_name_of(const std::string& symbol) {
  return without_hashes(demangle_data_name(symbol).value_or(symbol));
}

// Returns the build of `symbol` that is nearest to `target`, or null. Layouts may depend on the target, so
// the same one is best, and another maker's is never taken.
template <class Map, class TargetOf>
const typename Map::mapped_type* find_nearest(const Map& builds, const std::string& symbol,
                                              const Target& target, const TargetOf& target_of) {
  const typename Map::mapped_type* nearest = nullptr;
  for (auto [each, end] = builds.equal_range(lasting_name_of(symbol)); each != end; ++each) {
    const Target& other = target_of(each->second);
    if (other.is_nvidia() != target.is_nvidia()) continue;
    if (other == target) return &each->second;
    if (nearest == nullptr || other.number == target.number) nearest = &each->second;
  }
  return nearest;
}

}  // namespace

BorrowedTypes::BorrowedTypes(const Binary& typed) : name_(typed.name()) {
  Inspection inspection = typed.inspect({.depth = Depth::Validation, .lists_variables = true});
  if (const Diagnostic* error = first_error(inspection.diagnostics)) throw Error(*error);
  warnings_ = std::move(inspection.diagnostics);
  for (Kernel& kernel : inspection.kernels) {
    std::string key = lasting_name_of(kernel.name);
    kernels_.emplace(std::move(key), std::move(kernel));
  }
  for (ModuleVariable& variable : inspection.variables) {
    const Target target = typed.catalog().images[variable.image].target.value_or(Target{});
    std::string key = lasting_name_of(variable.name);
    if (variable.layout) variables_.emplace(std::move(key), TypedVariable{std::move(variable), target});
  }
}

const Kernel* BorrowedTypes::counterpart_of(const Kernel& kernel) const {
  return find_nearest(kernels_, kernel.name, kernel.target, std::mem_fn(&Kernel::target));
}

const Kernel* BorrowedTypes::overload_of(const Kernel& kernel) const {
  const std::optional<CppName> cpp = demangle(kernel.name);
  const std::string start = cpp ? cpp->qualified + "(" : "";
  const auto next = kernels_.lower_bound(start);
  return cpp && next != kernels_.end() && next->first.starts_with(start) ? &next->second : nullptr;
}

Diagnostic BorrowedTypes::contradiction(const std::string& file, const std::string& reason) const {
  return {.code = ErrorCode::ValidationFailed,
          .place = {file},
          .message = fmt::format("the types of {} do not fit this code: {}", name_, reason)};
}

Diagnostics BorrowedTypes::lend_to(Kernel& kernel, const std::string& file) const {
  const Kernel* typed = counterpart_of(kernel);
  if (typed == nullptr || !kernel.has_signature) return {};
  const auto refuse = [&](const std::string& reason) {
    kernel.is_valid = false;
    return Diagnostics{contradiction(file, fmt::format("in kernel '{}', {}", kernel.display_name(), reason))};
  };
  const auto count_declared = [](const Kernel& build) {
    return static_cast<size_t>(std::ranges::count(build.parameters, false, &Parameter::is_hidden));
  };
  const size_t count = count_declared(kernel);
  if (count != count_declared(*typed))
    return refuse(fmt::format("the types are for {}, but the code has {}",
                              count_of(count_declared(*typed), "parameter"), count));
  for (Parameter& parameter : std::span(kernel.parameters).first(count)) {
    const Parameter& lender = typed->parameters[parameter.index];
    const Field untyped = unsupported_field("", lender.size);
    if (const std::optional<std::string> reason =
            find_contradiction(lender.layout ? *lender.layout : untyped, parameter, name_of(lender)))
      return refuse(*reason);
    if (lender.name) parameter.name = lender.name;
    if (!lender.layout) continue;
    add_layout(parameter, *lender.layout, lender.name ? lender.name.source() : Source::Dwarf);
    parameter.host_layout = lender.host_layout;
  }
  return {};
}

Diagnostics BorrowedTypes::lend_to(ModuleVariable& variable, const Image& image,
                                   const std::string& file) const {
  const TypedVariable* typed = find_nearest(variables_, variable.name, image.target.value_or(Target{}),
                                            std::mem_fn(&TypedVariable::target));
  if (typed == nullptr) return {};
  if (typed->variable.size != variable.size) {
    return {contradiction(
        file, fmt::format("the variable '{}' is {} by its type but {} in the code", variable.display_name(),
                          count_of(typed->variable.size, "byte"), variable.size))};
  }
  add_layout(variable, *typed->variable.layout);
  return {};
}

void Binary::use_types(const Binary& typed) {
  borrowed_types_ = std::make_shared<const BorrowedTypes>(typed);
}

}  // namespace kernspect
