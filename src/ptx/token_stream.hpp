// The parsers' view of the tokens: look, accept, expect, or fail with a place.
#pragma once

#include "ptx/module.hpp"

namespace kernspect::ptx {

class TokenStream {
 public:
  // The tokens end at the offset `end`.
  TokenStream(const Module& module, Position start, size_t end = SIZE_MAX)
      : module_(&module), lexer_(module.text.text().substr(0, end), start), current_(lexer_.next()) {}

  const Module& module() const { return *module_; }
  std::string_view text() const { return lexer_.text(); }
  const Token& peek() const { return current_; }
  const Token& previous() const { return previous_; }
  Token peek_second() const { return Lexer(lexer_).next(); }

  bool at(char symbol) const { return current_.is(symbol); }
  bool at(TokenKind kind) const { return current_.kind == kind; }
  bool at(std::string_view text) const { return current_.text == text; }

  Token take() {
    previous_ = current_;
    lexer_.read(current_);
    return previous_;
  }

  // Goes on after `last`, a later token that the caller has found by itself.
  void skip_through(const Token& last) {
    const auto end = static_cast<uint32_t>(last.position.offset + last.text.size());
    lexer_ = Lexer(text(), {end, last.position.line});
    previous_ = last;
    lexer_.read(current_);
  }

  // Takes the next token if it is `wanted`.
  template <class Wanted>
  bool accept(Wanted wanted) {
    if (!at(wanted)) return false;
    take();
    return true;
  }

  void expect(char symbol, std::string_view context) {
    if (!accept(symbol)) fail_missing(symbol, context);
  }

  Token expect(TokenKind kind, std::string_view what) {
    if (!at(kind)) fail_expected(what);
    return take();
  }

  // Takes tokens through the next `;`.
  void skip_statement();

  // Throws "expected <what>, but found 'x'".
  [[noreturn]] void fail_expected(std::string_view what) const;

  template <class... Args>
  [[noreturn]] void fail(Position position, fmt::format_string<Args...> format, Args&&... args) const {
    throw Error(module_->diagnose(position, fmt::format(format, std::forward<Args>(args)...)));
  }

  // Fails when a recursive rule has gone too deep.
  void check_depth(size_t depth) const;

 private:
  [[noreturn]] void fail_missing(char symbol, std::string_view context) const;
  std::string describe_current() const;

  const Module* module_;
  Lexer lexer_;
  Token current_;
  Token previous_;
};

// Returns the diagnostic for a directive that we do not know. It is an error in a version of PTX that we
// know, and a warning in a newer one, which may have added it.
Diagnostic unknown_directive(const Module& module, const Token& directive);

}  // namespace kernspect::ptx
