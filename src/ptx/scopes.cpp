#include "ptx/scopes.hpp"

#include "base/limits.hpp"
#include "base/text.hpp"

namespace kernspect::ptx {
namespace {

// "%r12" is "%r" and "12".
std::pair<std::string_view, std::string_view> split_number(std::string_view name) {
  const size_t digits = name.find_last_not_of("0123456789") + 1;
  return {name.substr(0, digits), name.substr(digits)};
}

}  // namespace

const Variable* Scopes::find_range(const Scope& scope, std::string_view name) {
  if (scope.ranges.empty()) return nullptr;
  const auto [prefix, digits] = split_number(name);
  const auto range = scope.ranges.find(prefix);
  if (range == scope.ranges.end()) return nullptr;
  return parse_unsigned(digits).value_or(UINT64_MAX) < range->second.range ? &range->second : nullptr;
}

Operand Scopes::instantiate(Variable variable, std::string_view name) {
  if (variable.space != Space::Reg) {
    variable.name = name;
    body_.variables.push_back(std::move(variable));
    return {.kind = OperandKind::Local, .id = static_cast<uint32_t>(body_.variables.size() - 1)};
  }
  const auto add_register = [&] {
    body_.registers.push_back({name, variable.type});
    return Operand{.kind = OperandKind::Register, .id = static_cast<uint32_t>(body_.registers.size() - 1)};
  };
  if (variable.vector_size == 1) return add_register();
  Operand vector{.kind = OperandKind::Vector};
  for (uint32_t i = 0; i < variable.vector_size; ++i) vector.elements.push_back(add_register());
  return vector;
}

void Scopes::report_duplicate(std::string_view name, Position position, uint32_t earlier_line) {
  body_.diagnostics.push_back(
      module_.diagnose(position, fmt::format("'{}' is already defined on line {}", name, earlier_line)));
}

void Scopes::declare(Variable variable) {
  Scope& scope = scopes_.back();
  const std::string_view name = variable.name;
  const Position position = variable.position;
  if (variable.range) {
    range_sizes_[name] = *variable.range;
    const auto [entry, is_new] = scope.ranges.emplace(name, std::move(variable));
    if (!is_new) report_duplicate(name, position, entry->second.position.line);
    return;
  }
  if (const auto earlier = scope.names.find(name); earlier != scope.names.end()) {
    report_duplicate(name, position, earlier->second.line);
  } else if (const Variable* range = find_range(scope, name)) {
    report_duplicate(name, position, range->position.line);
  }
  scope.names[name] = {instantiate(std::move(variable), name), position.line};
}

void Scopes::define_label(const Token& name, Label label) {
  const auto [entry, is_new] =
      scopes_.back().labels.emplace(name.text, std::pair(std::move(label), name.position.line));
  if (!is_new) report_duplicate(name.text, name.position, entry->second.second);
}

std::optional<Operand> Scopes::find_in_scopes(std::string_view name) {
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    if (const auto found = scope->names.find(name); found != scope->names.end()) return found->second.meaning;
    const Variable* range = find_range(*scope, name);
    if (range == nullptr) continue;
    // ptxas reads %r01 as %r1.
    const auto [prefix, digits] = split_number(name);
    if (digits.size() > 1 && digits[0] == '0') {
      body_.spellings.push_back(fmt::format("{}{}", prefix, parse_unsigned(digits).value_or(0)));
      return find_in_scopes(body_.spellings.back());
    }
    return (scope->names[name] = {instantiate(*range, name), range->position.line}).meaning;
  }
  return std::nullopt;
}

Operand Scopes::resolve(const Token& name) {
  if (std::optional<Operand> local = find_in_scopes(name.text)) return std::move(*local);
  if (name.text == "_") return {};
  if (const Symbol* symbol = module_.find(name.text)) {
    if (symbol->declared_at > name.position.offset) {
      body_.diagnostics.push_back(
          module_.diagnose(name.position, fmt::format("'{}' is used before it is declared", name.text)));
    }
    return {.kind = symbol->is_function ? OperandKind::Function : OperandKind::Global, .id = symbol->index};
  }
  if (const std::optional<Special> special = find_special(name.text)) {
    return {.kind = OperandKind::Special, .id = static_cast<uint32_t>(*special)};
  }
  return refer_to_label(name, false);
}

Operand Scopes::refer_to_label(const Token& name, bool must_be_label) {
  const auto id = static_cast<uint32_t>(body_.labels.size());
  body_.labels.emplace_back();
  scopes_.back().label_uses.push_back({name, id, must_be_label});
  return {.kind = OperandKind::Label, .id = id};
}

void Scopes::close() {
  Scope scope = std::move(scopes_.back());
  scopes_.pop_back();
  for (const LabelUse& use : scope.label_uses) {
    if (const auto found = scope.labels.find(use.name.text); found != scope.labels.end()) {
      body_.labels[use.id] = found->second.first;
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
