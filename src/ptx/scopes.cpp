#include "ptx/scopes.hpp"

#include "base/limits.hpp"
#include "base/text.hpp"
#include "ptx/characters.hpp"

namespace kernspect::ptx {
namespace {

// Splits a name such as "%r12" into "%r" and "12".
std::pair<std::string_view, std::string_view> split_number(std::string_view name) {
  size_t digits = name.size();
  while (digits > 0 && is_digit(name[digits - 1])) --digits;
  return {name.substr(0, digits), name.substr(digits)};
}

}  // namespace

Scopes::Range* Scopes::find_range(Scope& scope, std::string_view name) {
  const auto [prefix, digits] = split_number(name);
  Range* range = scope.ranges.find(prefix);
  if (range == nullptr) return nullptr;
  return parse_unsigned(digits).value_or(UINT64_MAX) < range->variable.range ? range : nullptr;
}

const Operand& Scopes::add_name(Scope& scope, std::string_view name, Name meaning) {
  scope.has_numbered_names |= name.starts_with('%') && is_digit(name.back());
  recent_ = {};
  Name& entry = *scope.names.add(name, {}).first;
  entry = std::move(meaning);
  return entry.meaning;
}

Scopes::Range* Scopes::look_up_range(const NumberedName& name) {
  Range* range = nullptr;
  bool holds_for_all = true;
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend() && range == nullptr; ++scope) {
    if (scope->has_numbered_names && scope->names.find(name.name) != nullptr) return nullptr;
    holds_for_all &= !scope->has_numbered_names;
    range = scope->ranges.find(name.name.substr(0, name.prefix_size));
  }
  if (holds_for_all) recent_[slot_of(name)] = {name.letters, range};
  return range;
}

uint32_t Scopes::add_register(std::string_view name, Type type) {
  Register& added = body_.registers.emplace_back();
  added.name = name;
  added.type = type;
  return static_cast<uint32_t>(body_.registers.size() - 1);
}

Operand Scopes::instantiate(Variable variable, std::string_view name) {
  if (variable.space != Space::Reg) {
    variable.name = name;
    body_.variables.push_back(std::move(variable));
    return {.kind = OperandKind::Local, .id = static_cast<uint32_t>(body_.variables.size() - 1)};
  }
  const auto add_part = [&] {
    return Operand{.kind = OperandKind::Register, .id = add_register(name, variable.type)};
  };
  if (variable.vector_size == 1) return add_part();
  Operand vector{.kind = OperandKind::Vector};
  for (uint32_t i = 0; i < variable.vector_size; ++i) vector.elements.push_back(add_part());
  return vector;
}

void Scopes::report_duplicate(std::string_view name, Position position, uint32_t earlier_line) {
  if (body_.diagnostics.size() >= limits::kPtxDiagnostics) return;
  body_.diagnostics.push_back(
      module_.diagnose(position, fmt::format("'{}' is already defined on line {}", name, earlier_line)));
}

void Scopes::count_registers(const Variable& variable) {
  if (variable.space != Space::Reg) return;
  declared_registers_ += uint64_t{variable.range.value_or(1)} * variable.vector_size;
  if (declared_registers_ <= value_of(Limit::PtxRegisters)) return;
  throw Error(module_.diagnose(variable.position,
                               fmt::format("this makes {} registers in one function; {}", declared_registers_,
                                           explain(Limit::PtxRegisters)),
                               ErrorCode::LimitExceeded));
}

void Scopes::declare_range(Variable variable) {
  const std::string_view name = variable.name;
  const Position position = variable.position;
  const uint32_t count = variable.range.value_or(0);
  const bool is_scalar_register = variable.space == Space::Reg && variable.vector_size == 1;
  range_sizes_[name] = count;
  recent_ = {};
  const auto [range, is_new] = scopes_.back().ranges.add(name, {std::move(variable)});
  if (!is_new) return report_duplicate(name, position, range->variable.position.line);
  if (!is_scalar_register || count > spare_ids_) return;
  spare_ids_ -= count;
  range->ids.assign(count, kNoRegister);
}

void Scopes::declare(Variable variable) {
  count_registers(variable);
  if (variable.range) return declare_range(std::move(variable));
  Scope& scope = scopes_.back();
  const std::string_view name = variable.name;
  const Position position = variable.position;
  if (const Name* earlier = scope.names.find(name)) {
    report_duplicate(name, position, earlier->line);
  } else if (const Range* range = find_range(scope, name)) {
    report_duplicate(name, position, range->variable.position.line);
  }
  add_name(scope, name, {instantiate(std::move(variable), name), position.line});
}

void Scopes::define_label(const Token& name, Label label) {
  if (const Name* earlier = scopes_.back().names.find(name.text))
    report_duplicate(name.text, name.position, earlier->line);
  const auto [entry, is_new] = scopes_.back().labels.add(name.text, {std::move(label), name.position.line});
  if (!is_new) report_duplicate(name.text, name.position, entry->second);
}

std::optional<Operand> Scopes::find_in_scopes(std::string_view name) {
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    if (const Name* found = scope->names.find(name)) return found->meaning;
    Range* range = find_range(*scope, name);
    if (range == nullptr) continue;
    const auto [prefix, digits] = split_number(name);
    const uint64_t number = parse_unsigned(digits).value_or(0);
    // ptxas reads %r01 as %r1.
    if (digits.size() > 1 && digits[0] == '0')
      return find_in_scopes(body_.spellings.emplace_back(fmt::format("{}{}", prefix, number)));
    if (!range->ids.empty())
      return Operand{.kind = OperandKind::Register, .id = register_in(*range, number, name)};
    return add_name(*scope, name, {instantiate(range->variable, name), range->variable.position.line});
  }
  return std::nullopt;
}

const Variable* Scopes::find_module_register(std::string_view name) const {
  if (!module_.has_registers) return nullptr;
  const auto [prefix, digits] = split_number(name);
  for (const bool is_of_range : {false, true}) {
    const Symbol* symbol = module_.find(is_of_range ? prefix : name);
    if (symbol == nullptr || symbol->is_function) continue;
    const Variable& variable = module_.variables[symbol->index];
    const bool holds =
        is_of_range ? parse_unsigned(digits).value_or(UINT64_MAX) < variable.range : !variable.range;
    if (variable.space == Space::Reg && holds) return &variable;
  }
  return nullptr;
}

Operand Scopes::resolve(const Token& name) {
  if (std::optional<Operand> local = find_in_scopes(name.text)) return std::move(*local);
  if (name.text == "_") return {};
  if (const Variable* variable = find_module_register(name.text)) {
    body_.uses_module_registers = true;
    return add_name(scopes_.front(), name.text, {instantiate(*variable, name.text), variable->position.line});
  }
  if (const Symbol* symbol = module_.find(name.text)) {
    if (symbol->declared_at > name.position.offset && body_.diagnostics.size() < limits::kPtxDiagnostics) {
      body_.diagnostics.push_back(
          module_.diagnose(name.position, fmt::format("'{}' is used before it is declared", name.text)));
    }
    return {.kind = symbol->is_function ? OperandKind::Function : OperandKind::Global, .id = symbol->index};
  }
  if (const std::optional<NamedSpecial> found = find_special(name.text))
    return {
        .kind = OperandKind::Special, .id = static_cast<uint32_t>(found->special), .value = found->number};
  if (module_.is_for_optix && is_optix_function(name.text)) {
    const Variable function{.position = name.position, .space = Space::Global, .is_extern = true};
    return add_name(scopes_.front(), name.text, {instantiate(function, name.text), name.position.line});
  }
  return refer_to_label(name, false);
}

Operand Scopes::refer_to_label(const Token& name, bool must_be_label) {
  const auto id = static_cast<uint32_t>(body_.labels.size());
  body_.labels.emplace_back();
  scopes_.back().label_uses.push_back({name, id, must_be_label});
  return {.kind = OperandKind::Label, .id = id};
}

// Each use of a list of targets gets its own copy of the list, so the uses count against a limit.
void Scopes::count_targets(const Label& label, Position use) {
  used_targets_ += label.targets.size();
  if (label.targets.empty() || used_targets_ <= value_of(Limit::PtxInstructions)) return;
  throw Error(module_.diagnose(use, "this function has too many targets; " + explain(Limit::PtxInstructions),
                               ErrorCode::LimitExceeded));
}

void Scopes::open() {
  recent_ = {};
  scopes_.emplace_back();
}

void Scopes::close() {
  recent_ = {};
  Scope scope = std::move(scopes_.back());
  scopes_.pop_back();
  for (const LabelUse& use : scope.label_uses) {
    if (const std::pair<Label, uint32_t>* found = scope.labels.find(use.name.text)) {
      count_targets(found->first, use.name.position);
      body_.labels[use.id] = found->first;
    } else if (!scopes_.empty()) {
      scopes_.back().label_uses.push_back(use);
    } else {
      report_undeclared(use);
    }
  }
}

void Scopes::report_undeclared(const LabelUse& use) {
  body_.labels[use.id].kind = Label::Kind::Undefined;
  if (body_.diagnostics.size() >= limits::kPtxDiagnostics) return;
  const std::string_view name = use.name.text;
  std::string message = use.must_be_label ? fmt::format("label '{}' is not defined", name)
                                          : fmt::format("'{}' is not declared", name);
  const auto [prefix, digits] = split_number(name);
  const auto range = range_sizes_.find(prefix);
  if (range != range_sizes_.end() && range->second > 0 && parse_unsigned(digits) >= range->second) {
    message += fmt::format("; {0}<{1}> ends at {0}{2}", prefix, range->second, range->second - 1);
  }
  // A newer PTX may have special registers that we have not heard of.
  const bool may_be_new =
      module_.version > kNewestVersion && name.starts_with('%') && range == range_sizes_.end();
  body_.diagnostics.push_back(module_.diagnose(use.name.position, std::move(message),
                                               ErrorCode::ValidationFailed,
                                               may_be_new ? Severity::Warning : Severity::Error));
}

}  // namespace kernspect::ptx
