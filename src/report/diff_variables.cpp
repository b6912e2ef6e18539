#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "model/cpp_name.hpp"
#include "model/field_changes.hpp"
#include "report/diff.hpp"

namespace kernspect {
namespace {

using Instances = std::vector<const ModuleVariable*>;

Change change_of(const ModuleVariable& variable, std::string_view kind, bool is_breaking,
                 std::string message) {
  return {.kind = kind,
          .is_breaking = is_breaking,
          .message = std::move(message),
          .kernel = variable.name,
          .is_of_variable = true};
}

// A variable is there once for each image, mostly alike. Each size counts once, with its type if any has one.
std::map<std::string, Instances> by_lasting_name(std::span<const ModuleVariable> variables) {
  std::map<std::string, Instances> groups;
  for (const ModuleVariable& variable : variables) {
    Instances& group = groups[without_hashes(variable.name)];
    const auto same = std::ranges::find(group, variable.size, &ModuleVariable::size);
    if (same == group.end()) {
      group.push_back(&variable);
    } else if (!(*same)->layout && (variable.layout || !(*same)->type)) {
      *same = &variable;
    }
  }
  return groups;
}

// No caller can name a function's own static variable, or one that is private to its file.
bool is_private(const ModuleVariable& variable) {
  return variable.name.starts_with("_ZZ") || without_hashes(variable.name) != variable.name;
}

// Compilers declare an array or a struct as 8-bit integers, and a half as a 16-bit one.
bool has_other_declared_type(const ModuleVariable& old, const ModuleVariable& now) {
  return old.is_scalar && now.is_scalar && old.type && now.type && size_of(*old.type) > 2 &&
         !same_but_for_sign(*old.type, *now.type);
}

}  // namespace

std::vector<Change> compare_variable(const ModuleVariable& old, const ModuleVariable& now) {
  std::vector<Change> changes;
  if (old.size != now.size) {
    changes.push_back(
        change_of(old, "variable_resized", true,
                  fmt::format("it was resized from {} to {}", old.size, count_of(now.size, "byte"))));
  }
  if (old.layout && now.layout) {
    const std::string& name = old.display_name();
    for (FieldChange& each : compare_fields(*old.layout, *now.layout, name)) {
      const bool is_said =
          each.kind == "field_resized" && each.message.starts_with(fmt::format("'{}' ", name));
      if (!is_said) changes.push_back(change_of(old, each.kind, each.is_breaking, std::move(each.message)));
    }
  } else if (changes.empty() && has_other_declared_type(old, now)) {
    changes.push_back(
        change_of(old, "variable_retyped", true,
                  fmt::format("it changed type from {} to {}", describe_type(old), describe_type(now))));
  }
  if (old.space && now.space && old.space != now.space) {
    changes.push_back(change_of(
        old, "variable_moved", false,
        fmt::format("it moved from {} to {} memory", to_string(*old.space), to_string(*now.space))));
  }
  return changes;
}

std::vector<Change> compare_variables(std::span<const ModuleVariable> old,
                                      std::span<const ModuleVariable> now) {
  std::map<std::string, Instances> after = by_lasting_name(now);
  std::vector<Change> changes;
  for (const auto& [name, instances] : by_lasting_name(old)) {
    const ModuleVariable& first = *instances.front();
    const auto successors = after.extract(name);
    if (!successors) {
      changes.push_back(change_of(first, "variable_removed", !is_private(first), "the variable was removed"));
      continue;
    }
    const Instances& candidates = successors.mapped();
    for (const ModuleVariable* before : instances) {
      const auto same = std::ranges::find(candidates, before->size, &ModuleVariable::size);
      std::ranges::move(compare_variable(*before, same != candidates.end() ? **same : *candidates.front()),
                        std::back_inserter(changes));
    }
  }
  for (const auto& [name, instances] : after)
    changes.push_back(change_of(*instances.front(), "variable_added", false, "the variable was added"));
  return changes;
}

std::string subject_of(const Change& change) {
  if (change.is_of_variable) return "variable " + demangle_data_name(change.kernel).value_or(change.kernel);
  const std::optional<CppName> cpp = demangle(change.kernel);
  return cpp ? cpp->full : change.kernel;
}

}  // namespace kernspect
