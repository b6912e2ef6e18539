#include "ptx/skim.hpp"

#include <algorithm>

#include "base/name_map.hpp"
#include "ptx/declaration.hpp"
#include "ptx/plain_statements.hpp"

namespace kernspect::ptx {
namespace {

void sort_and_deduplicate(std::vector<uint32_t>& values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

class Skimmer {
 public:
  Skimmer(TokenStream& in, Module& module, uint32_t function)
      : in_(in), module_(module), function_(module.functions[function]) {}

  void skim() {
    for (const Variable& parameter : function_.parameters) declare(parameter);
    for (const Variable& result : function_.returns) declare(result);
    const uint32_t start = in_.peek().position.offset;
    do {
      step();
    } while (depth_ > 0);
    function_.body_size = in_.previous().position.offset + 1 - start;
    sort_and_deduplicate(function_.used_variables);
    sort_and_deduplicate(function_.used_functions);
  }

 private:
  static constexpr size_t kNone = SIZE_MAX;

  // A name of the function's own that is a shared variable, or hides one of the module's.
  struct LocalName {
    std::string_view name;
    size_t depth;
    std::optional<size_t> shared_index;
    size_t hidden;  // the index of the local that this one hides, or kNone
  };

  void step() {
    if (in_.at(TokenKind::End))
      in_.fail_expected(fmt::format("'}}' to end the body of '{}'", function_.name));
    if (in_.at(TokenKind::Invalid) && in_.peek().text.starts_with("/*")) in_.fail_expected("an instruction");
    if (in_.at(TokenKind::Directive) && at_statement_start() && starts_declaration(in_.peek())) {
      read_declaration();
      return;
    }
    const bool is_opcode = at_statement_start();
    if (is_opcode && skip_plain_statements()) return;
    const Token token = in_.take();
    if (token.kind == TokenKind::Identifier) {
      if (token.text == "call") is_in_call_ = true;
      if (!is_opcode || !in_.at(TokenKind::Directive)) note_use(token.text);
    } else if (token.is(';')) {
      function_.calls_indirectly |= std::exchange(is_in_call_, false);
    } else if (token.is('{')) {
      ++depth_;
    } else if (token.is('}')) {
      --depth_;
      forget_inner_locals();
    } else if (token.text == ".entry" || (token.text == ".func" && !skip_prototype())) {
      in_.fail(token.position, "expected '}}' to end the body of '{}' before this function", function_.name);
    }
  }

  bool skip_plain_statements() {
    if (has_percent_names_ || is_in_call_) return false;
    const std::optional<Token> last = end_of_plain_statements(module_.text.text(), in_.peek().position);
    if (last) in_.skip_through(*last);
    return last.has_value();
  }

  // Skips the declaration of a function. Returns false if it has a body, which may not stand within another.
  bool skip_prototype() {
    TokenStream ahead = in_;
    while (!ahead.at(';') && !ahead.at('{') && !ahead.at(TokenKind::End)) ahead.take();
    if (ahead.at(';')) in_ = ahead;
    return in_.at(';');
  }

  // A statement may also follow a number, because a `.loc` line ends in one and has no semicolon.
  bool at_statement_start() const {
    const Token& before = in_.previous();
    return before.is(';') || before.is('{') || before.is('}') || before.is(':') ||
           before.kind == TokenKind::Integer;
  }

  void read_declaration() {
    const TokenStream start = in_;
    try {
      const LinkageDirectives linkage = parse_linkage(in_);
      for (const Variable& variable : parse_variables(in_, linkage)) declare(variable);
    } catch (const Error&) {
      // The body's parser reports the rest, but no signature is right without its shared variables.
      if (start.at(".shared") || start.peek_second().text == ".shared") throw;
      in_ = start;
      in_.take();
    }
  }

  void declare(const Variable& variable) {
    module_.has_inner_variables |= variable.is_device_memory();
    if (variable.space == Space::Shared) {
      add_local(variable.name, function_.shared_variables.size());
      function_.shared_variables.push_back({variable});
    } else if (!variable.range &&
               (module_.find(variable.name) != nullptr || find_local(variable.name) != nullptr)) {
      add_local(variable.name, std::nullopt);
    }
    has_percent_names_ |= !locals_.empty() && is_misleading_name(locals_.back().name);
  }

  void add_local(std::string_view name, std::optional<size_t> shared_index) {
    size_t& innermost = *innermost_.add(name, kNone).first;
    locals_.push_back({name, depth_, shared_index, innermost});
    innermost = locals_.size() - 1;
  }

  void forget_inner_locals() {
    for (; !locals_.empty() && locals_.back().depth > depth_; locals_.pop_back())
      *innermost_.find(locals_.back().name) = locals_.back().hidden;
  }

  const LocalName* find_local(std::string_view name) const {
    const size_t* index = innermost_.find(name);
    return index == nullptr || *index == kNone ? nullptr : &locals_[*index];
  }

  void note_use(std::string_view name) {
    // Nearly all names are registers, and skipping them halves the time of a scan.
    if (name.starts_with('%') && !has_percent_names_) return;
    if (const LocalName* local = find_local(name)) {
      if (local->shared_index) function_.shared_variables[*local->shared_index].is_used = true;
      return;
    }
    const Symbol* symbol = module_.find(name);
    module_.is_for_optix |= symbol == nullptr && is_in_call_ && is_optix_function(name);
    if (symbol == nullptr) return;
    if (!symbol->is_function) {
      function_.used_variables.push_back(symbol->index);
      return;
    }
    function_.used_functions.push_back(symbol->index);
    if (!std::exchange(is_in_call_, false)) module_.functions[symbol->index].is_address_taken = true;
  }

  TokenStream& in_;
  Module& module_;
  Function& function_;
  std::vector<LocalName> locals_;
  NameMap<size_t> innermost_;  // into locals_
  size_t depth_ = 0;
  bool is_in_call_ = false;  // within a call whose callee has not been seen yet
  bool has_percent_names_ = module_.has_percent_symbols;
};

}  // namespace

void skim_body(TokenStream& in, Module& module, uint32_t function) {
  Skimmer(in, module, function).skim();
}

}  // namespace kernspect::ptx
