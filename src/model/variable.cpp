#include "model/variable.hpp"

#include <algorithm>

#include "base/enum_names.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace kernspect {
namespace {

constexpr EnumNames<VariableSpace, 3> kSpaces = {{"global", "constant", "managed"}};

std::string list_names(std::vector<std::string> names) {
  constexpr size_t kMostListed = 8;
  const size_t left_out = names.size() - std::min(names.size(), kMostListed);
  names.resize(names.size() - left_out);
  return printable(join(names, ", ")) + (left_out > 0 ? fmt::format(" and {} more", left_out) : "");
}

Error no_such_variable(std::span<const ModuleVariable> variables, const std::string& name) {
  std::vector<std::string> names;
  for (const ModuleVariable& variable : variables) names.push_back(variable.display_name());
  std::string hint = did_you_mean(name, names);
  if (hint.empty()) hint = names.empty() ? ", nor any other" : "; it has " + list_names(std::move(names));
  return {ErrorCode::InvalidArgument, {}, "the module has no variable '{}'{}", printable(name), hint};
}

}  // namespace

std::string_view to_string(VariableSpace space) {
  return kSpaces.name(space);
}

std::optional<VariableSpace> parse_variable_space(std::string_view text) {
  return kSpaces.find(text);
}

std::string describe_type(const ModuleVariable& variable) {
  if (variable.layout) return variable.layout->cpp_type;
  if (variable.is_scalar && variable.type) return std::string(to_string(*variable.type));
  return count_of(variable.size, "byte");
}

const ModuleVariable& choose_variable(std::span<const ModuleVariable> variables, const std::string& name) {
  const auto by_symbol = std::ranges::find(variables, name, &ModuleVariable::name);
  if (by_symbol != variables.end()) return *by_symbol;
  const bool is_from_top = name.starts_with("::");
  const std::string wanted = name.substr(is_from_top ? 2 : 0);
  std::vector<const ModuleVariable*> whole;
  std::vector<const ModuleVariable*> by_end;
  for (const ModuleVariable& variable : variables) {
    if (variable.display_name() == wanted) whole.push_back(&variable);
    if (!is_from_top && variable.demangled.ends_with("::" + wanted)) by_end.push_back(&variable);
  }
  const std::vector<const ModuleVariable*>& found = whole.empty() ? by_end : whole;
  if (found.empty()) throw no_such_variable(variables, name);
  if (found.size() == 1) return *found.front();
  // Namesakes can be told apart only by their symbols.
  std::vector<std::string> names;
  names.reserve(found.size());
  for (const ModuleVariable* each : found) names.push_back(whole.empty() ? each->demangled : each->name);
  throw Error(ErrorCode::InvalidArgument, {}, "'{}' may mean {}: {}", printable(name),
              count_of(found.size(), "variable"), list_names(std::move(names)));
}

void ModuleVariable::set_initial_bytes(std::string_view bytes) {
  initializer = digest_of(bytes.substr(0, bytes.find_last_not_of('\0') + 1));
}

void ModuleVariable::add_pointer(Pointer pointer, std::string_view symbol, int64_t addend) {
  const Digest place = {pointer.offset, static_cast<uint64_t>(addend)};
  initializer = combine(initializer, combine(digest_of(symbol), place));
  pointers.push_back(pointer);
}

bool keeps_value(const ModuleVariable& before, const ModuleVariable& now) {
  return before.name == now.name && before.size == now.size && before.initializer == now.initializer;
}

}  // namespace kernspect
