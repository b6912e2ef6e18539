#include "ptx/link_symbols.hpp"

#include <algorithm>
#include <unordered_set>

#include "base/text.hpp"

namespace kernspect::ptx {
namespace {

std::vector<LinkedName> names_in(const Module& module) {
  std::vector<LinkedName> names;
  for (const Function& function : module.functions) {
    const bool is_alias = !function.body && !function.used_functions.empty();
    names.push_back(
        {function.name, function.position, function.linkage, function.body || is_alias, &function});
  }
  for (const Variable& variable : module.variables)
    names.push_back(
        {variable.name, variable.position, variable.linkage, !variable.is_extern, nullptr, &variable});
  return names;
}

bool are_called_alike(const Function& a, const Function& b) {
  return a.is_kernel == b.is_kernel &&
         std::ranges::equal(a.parameters, b.parameters, {}, &Variable::size, &Variable::size) &&
         std::ranges::equal(a.returns, b.returns, {}, &Variable::size, &Variable::size);
}

// Returns true if the chosen definition can serve for `other`. A weak variable may be smaller than the chosen
// one, and a declaration may have no size.
bool can_stand_for(const Variable& chosen, const Variable& other) {
  if (chosen.space != other.space) return false;
  return other.is_extern ? other.size == 0 || other.size == chosen.size : other.size <= chosen.size;
}

}  // namespace

LinkSymbols::LinkSymbols(std::span<const Module> modules) : modules_(modules), new_names_(modules.size()) {
  std::ranges::transform(modules, std::back_inserter(names_), names_in);
  for (size_t unit = 0; unit < names_.size(); ++unit) {
    for (const LinkedName& what : names_[unit]) {
      if (what.is_defined && what.linkage != Linkage::Local) define(unit, what);
    }
  }
  for (size_t unit = 0; unit < names_.size(); ++unit) {
    for (const LinkedName& use : names_[unit]) {
      if (use.linkage != Linkage::Local) check_use(unit, use);
    }
  }
  rename_clashes();
}

const LinkSymbols::Definition* LinkSymbols::definition_of(std::string_view name) const {
  const auto found = definitions_.find(name);
  return found != definitions_.end() ? &found->second : nullptr;
}

void LinkSymbols::refuse(size_t unit, const LinkedName& what, std::string_view problem) const {
  const Definition& other = definitions_.at(what.name);
  throw Error(
      modules_[unit].diagnose(what.position,
                              fmt::format("'{}' {} on line {} of {}", printable(what.name), problem,
                                          other.what.position.line, printable(modules_[other.unit].name)),
                              ErrorCode::ValidationFailed));
}

// Enters a definition. A strong one beats weak ones. Among weak ones, the first function wins, and the
// largest variable.
void LinkSymbols::define(size_t unit, const LinkedName& what) {
  const auto [entry, is_new] = definitions_.try_emplace(what.name, Definition{unit, what});
  if (is_new) return;
  const LinkedName& earlier = entry->second.what;
  if (earlier.linkage == Linkage::Global) {
    if (what.linkage == Linkage::Global) refuse(unit, what, "is already defined");
    return;
  }
  const bool is_larger =
      what.variable != nullptr && earlier.variable != nullptr && what.variable->size > earlier.variable->size;
  if (what.linkage == Linkage::Global || is_larger) entry->second = {unit, what};
}

void LinkSymbols::check_use(size_t unit, const LinkedName& use) const {
  const Definition* definition = definition_of(use.name);
  if (definition == nullptr) return;
  const LinkedName& chosen = definition->what;
  const bool agrees = use.function != nullptr
                          ? chosen.function != nullptr && are_called_alike(*chosen.function, *use.function)
                          : chosen.variable != nullptr && can_stand_for(*chosen.variable, *use.variable);
  if (!agrees) refuse(unit, use, "differs from its definition");
}

// Gives a new name to each local symbol whose name is taken. The host looks some local symbols up by name, so
// the others keep theirs.
void LinkSymbols::rename_clashes() {
  std::unordered_set<std::string> every_name;
  std::unordered_set<std::string_view> taken;
  for (const std::vector<LinkedName>& names : names_) {
    for (const LinkedName& what : names) {
      every_name.emplace(what.name);
      if (what.linkage != Linkage::Local) taken.insert(what.name);
    }
  }
  for (size_t unit = 0; unit < names_.size(); ++unit) {
    for (const LinkedName& what : names_[unit]) {
      if (what.linkage != Linkage::Local || taken.insert(what.name).second) continue;
      std::string name = fmt::format("{}${}", what.name, unit + 1);
      while (!every_name.insert(name).second) name += '$';
      new_names_[unit].emplace(what.name, std::move(name));
    }
  }
}

}  // namespace kernspect::ptx
