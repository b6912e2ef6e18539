#include "ptx/link.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/device_runtime.hpp"
#include "ptx/declaration.hpp"
#include "ptx/link_symbols.hpp"
#include "ptx/scan.hpp"

namespace kernspect::ptx {
namespace {

size_t end_of(const Token& token) {
  return token.position.offset + token.text.size();
}

// Returns true for a label under which .debug_str has the name of an inlined function. Every file numbers
// those from 0, so they must be renamed.
bool is_string_label(std::string_view name) {
  return name.starts_with("$L__info_string") || name.starts_with("Linfo_string");
}

// Appends one unit to the linked text, statement by statement. Text is copied up to each change.
class UnitWriter {
 public:
  UnitWriter(const Module& module, size_t unit, const LinkSymbols& symbols, uint32_t& source_files,
             std::string& out)
      : unit_(unit), symbols_(symbols), in_(module, {}), out_(out) {
    for (const auto& [number, file] : module.source_files) file_numbers_[number] = ++source_files;
  }

  void write() {
    while (!in_.at(TokenKind::End)) write_statement();
    copy_up_to(in_.text().size());
    out_ += '\n';
  }

 private:
  void copy_up_to(size_t offset) {
    out_ += in_.text().substr(copied_, offset - copied_);
    copied_ = offset;
  }

  // Writes `text` in place of a range of the unit. The range's newlines are kept, so that later lines do not
  // move.
  void replace(size_t start, size_t end, std::string_view text) {
    copy_up_to(start);
    out_ += text;
    out_.append(static_cast<size_t>(std::ranges::count(in_.text().substr(start, end - start), '\n')), '\n');
    copied_ = end;
  }

  void replace(const Token& token, std::string_view text) {
    replace(token.position.offset, end_of(token), text);
  }

  void drop_from(const Token& first) { replace(first.position.offset, end_of(in_.previous()), ""); }

  void write_statement() {
    const Token first = in_.peek();
    if (in_.accept(".version") || in_.accept(".address_size") || in_.accept(".target")) {
      do {
        in_.take();
      } while (in_.accept(','));
      drop_from(first);
    } else if (in_.at(".file") || in_.at(".loc")) {
      write_source_place();
    } else if (in_.at(".section")) {
      write_section();
    } else if (in_.at(".entry") || in_.at(".func") || starts_declaration(first)) {
      write_declaration();
    } else {
      write_token();
    }
  }

  void write_token() {
    const Token token = in_.take();
    if (token.kind != TokenKind::Identifier) return;
    if (is_string_label(token.text)) return replace(token, fmt::format("{}${}", token.text, unit_ + 1));
    const auto& names = symbols_.new_names(unit_);
    if (const auto found = names.find(token.text); found != names.end()) replace(token, found->second);
  }

  void write_file_number() {
    const Token token = in_.take();
    const auto found = file_numbers_.find(parse_unsigned(token.text).value_or(UINT64_MAX));
    replace(token, found != file_numbers_.end() ? std::to_string(found->second) : "0");
  }

  // Writes a `.file` as far as its number, or a whole `.loc`.
  void write_source_place() {
    const bool is_location = in_.take().text == ".loc";
    write_file_number();
    while (is_location && (in_.accept(TokenKind::Integer) || in_.accept('+') || in_.accept(','))) {
      if (in_.accept("function_name")) write_token();
      if (in_.accept("inlined_at")) write_file_number();
    }
  }

  void write_section() {
    const Token first = in_.take();
    const bool is_kept = in_.at(".debug_str");
    while (!in_.at(TokenKind::End) && !in_.accept('}')) {
      if (is_kept) {
        write_token();
      } else {
        in_.take();
      }
    }
    if (!is_kept) drop_from(first);
  }

  // The first name that the statement declares, and whether a function's body follows.
  struct Outline {
    Token name;
    bool is_function = false;
    bool has_body = false;
  };

  Outline look_ahead() const {
    Outline outline;
    TokenStream ahead = in_;
    while (!ahead.at(TokenKind::End) && !ahead.at(TokenKind::Identifier) && !ahead.at(';')) {
      outline.is_function |= ahead.at(".entry") || ahead.at(".func");
      if (ahead.at('(')) {
        skip_parentheses(ahead);
      } else {
        ahead.take();
      }
    }
    outline.name = ahead.take();
    if (outline.is_function) skip_header(ahead);
    outline.has_body = outline.is_function && ahead.at('{');
    return outline;
  }

  // Takes what lies between a function's name and its body or its semicolon, which a prototype may lack.
  static void skip_header(TokenStream& in) {
    if (in.at('(')) skip_parentheses(in);
    while (!in.at(TokenKind::End) && !in.at('{') && !in.at(';') && !in.at(".entry") && !in.at(".func") &&
           !in.at(".file") && !in.at(".section") && !in.at(".alias") && !starts_declaration(in.peek())) {
      if (in.accept(".pragma")) {
        skip_pragma(in);
      } else {
        in.take();
      }
    }
  }

  void write_declaration() {
    const Outline outline = look_ahead();
    const bool is_shared = in_.at(".extern") || in_.at(".visible") || in_.at(".weak") || in_.at(".common");
    const LinkSymbols::Definition* definition =
        is_shared ? symbols_.definition_of(outline.name.text) : nullptr;
    const bool is_elsewhere = definition != nullptr && definition->unit != unit_;
    if (!outline.is_function) return write_variables();
    if (is_elsewhere && definition->unit < unit_) return drop_function(outline);
    if (is_elsewhere) replace(in_.take(), definition->what.linkage == Linkage::Weak ? ".weak" : ".visible");
    write_header(outline);
    if (!outline.has_body) {
      in_.accept(';');
    } else if (is_elsewhere) {
      const size_t start = in_.peek().position.offset;
      skip_braces();
      replace(start, end_of(in_.previous()), ";");
    } else {
      write_body();
    }
  }

  void write_header(const Outline& outline) {
    TokenStream ahead = in_;
    ahead.skip_through(outline.name);
    skip_header(ahead);
    while (in_.peek().position.offset < ahead.peek().position.offset) write_token();
  }

  void drop_function(const Outline& outline) {
    const Token first = in_.peek();
    in_.skip_through(outline.name);
    skip_header(in_);
    if (outline.has_body) {
      skip_braces();
    } else {
      in_.accept(';');
    }
    drop_from(first);
  }

  void skip_braces() {
    size_t depth = 0;
    do {
      const Token token = in_.take();
      depth += token.is('{') ? 1 : 0;
      depth -= token.is('}') ? 1 : 0;
    } while (depth > 0 && !in_.at(TokenKind::End));
  }

  // A function may be called `add`, so the word that starts an instruction is never taken for a name.
  void write_body() {
    size_t depth = 0;
    do {
      if (in_.at('{') || in_.at('}')) {
        depth = in_.take().is('{') ? depth + 1 : depth - 1;
      } else if (in_.at(".loc") || in_.at(".file")) {
        write_source_place();
      } else if (in_.at(TokenKind::Identifier) && in_.peek_second().is(':')) {
        write_token();
        in_.take();
      } else {
        if (in_.accept('@')) {
          in_.accept('!');
          write_token();
        }
        in_.accept(TokenKind::Identifier);
        while (!in_.at(TokenKind::End) && !in_.accept(';')) write_token();
      }
    } while (depth > 0 && !in_.at(TokenKind::End));
  }

  // One statement may declare several variables, of which only some are defined elsewhere. So a statement
  // that has any such is written anew, as one for each.
  void write_variables() {
    const Token first = in_.peek();
    TokenStream ahead = in_;
    const LinkageDirectives linkage = parse_linkage(ahead);
    const size_t type_start = ahead.peek().position.offset;
    const std::vector<Variable> variables = parse_variables(ahead, linkage);
    const auto is_elsewhere = [&](const Variable& variable) {
      const LinkSymbols::Definition* definition = symbols_.definition_of(variable.name);
      return linkage.linkage != Linkage::Local && definition != nullptr && definition->unit != unit_;
    };
    if (std::ranges::none_of(variables, is_elsewhere)) {
      while (in_.peek().position.offset < ahead.peek().position.offset) write_token();
      return;
    }
    const std::string_view type =
        in_.text().substr(type_start, variables.front().position.offset - type_start);
    while (in_.peek().position.offset < variables.front().position.offset) in_.take();
    drop_from(first);
    for (size_t i = 0; i < variables.size(); ++i) {
      const size_t end =
          i + 1 < variables.size() ? variables[i + 1].position.offset : ahead.peek().position.offset;
      if (is_elsewhere(variables[i])) {
        write_foreign_variable(variables[i], end);
      } else {
        copy_up_to(in_.peek().position.offset);
        out_ += fmt::format("{} {}", first.text, type);
        while (in_.peek().position.offset < end) write_token();
        replace(in_.previous(), ";");
      }
    }
  }

  // Drops a variable that another unit defines. If that unit comes later, the variable must still be declared
  // here, and it is declared as it is there.
  void write_foreign_variable(const Variable& variable, size_t end) {
    const Token first = in_.peek();
    while (in_.peek().position.offset < end) in_.take();
    drop_from(first);
    const LinkSymbols::Definition& definition = *symbols_.definition_of(variable.name);
    if (definition.unit < unit_) return;
    const Variable& chosen = *definition.what.variable;
    const uint64_t element = uint64_t{bytes_of(chosen.type)} * chosen.vector_size;
    out_ += fmt::format(".extern {} {}.align {} {}{} {}{};", to_string(chosen.space),
                        chosen.is_managed ? ".attribute(.managed) " : "", chosen.alignment,
                        chosen.vector_size > 1 ? fmt::format(".v{} ", chosen.vector_size) : "",
                        to_string(chosen.type), chosen.name,
                        chosen.is_array && element != 0 ? fmt::format("[{}]", chosen.size / element) : "");
  }

  size_t unit_;
  const LinkSymbols& symbols_;
  TokenStream in_;
  std::string& out_;
  size_t copied_ = 0;
  std::map<uint64_t, uint32_t> file_numbers_;
};

Module scan_without_errors(Blob text, std::string name) {
  Module module = scan_module(std::move(text), std::move(name));
  if (const Diagnostic* error = first_error(module.diagnostics)) throw Error(*error);
  return module;
}

std::string common_header(const std::vector<Module>& modules) {
  PtxVersion version;
  Target target;
  for (const Module& module : modules) {
    if (module.address_bits != modules.front().address_bits) {
      throw Error(ErrorCode::ValidationFailed, {module.name},
                  "its addresses have {} bits, but those of {} have {}", module.address_bits,
                  printable(modules.front().name), modules.front().address_bits);
    }
    version = std::max(version, module.version);
    target = std::max(target, module.target);
  }
  return fmt::format(".version {}\n.target {}\n.address_size {}\n", to_string(version), to_string(target),
                     modules.front().address_bits);
}

}  // namespace

std::shared_ptr<const Module> link(std::span<const Unit> units, const std::string& name) {
  assert(!units.empty());
  std::vector<Module> modules;
  for (const Unit& unit : units) modules.push_back(scan_without_errors(unit.text, unit.name));
  if (modules.size() == 1) return std::make_shared<const Module>(std::move(modules.front()));
  const LinkSymbols symbols(modules);
  std::string text = common_header(modules);
  uint32_t source_files = 0;
  for (size_t unit = 0; unit < modules.size(); ++unit)
    UnitWriter(modules[unit], unit, symbols, source_files, text).write();
  return std::make_shared<const Module>(scan_without_errors(Blob::from_string(std::move(text)), name));
}

std::optional<std::string_view> find_unresolved(const Module& module) {
  for (const Function& user : module.functions) {
    for (const uint32_t index : user.used_functions) {
      const Function& callee = module.functions[index];
      const bool is_supplied = is_supplied_by_driver(callee.name) || is_of_device_runtime(callee.name);
      if (!callee.body && callee.used_functions.empty() && !is_supplied) return callee.name;
    }
    for (const uint32_t index : user.used_variables) {
      const Variable& variable = module.variables[index];
      if (variable.is_extern && variable.space != Space::Shared) return variable.name;
    }
  }
  return std::nullopt;
}

}  // namespace kernspect::ptx
