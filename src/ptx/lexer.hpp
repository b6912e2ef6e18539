// Splits PTX into tokens. A dotted instruction such as `ld.global.f32` is an identifier followed by
// two directives, because ptxas allows space and comments between them.
#pragma once

#include <cstdint>
#include <string_view>

namespace kernspect::ptx {

struct Position {
  uint32_t offset = 0;
  uint32_t line = 1;
};

enum class TokenKind : uint8_t { End, Identifier, Directive, Integer, Float, String, Punctuation, Invalid };

struct Token {
  TokenKind kind = TokenKind::End;
  char symbol = '\0';  // of punctuation that is one character long
  Position position;
  std::string_view text;

  bool is(char wanted) const { return symbol == wanted; }
};

class Lexer {
 public:
  Lexer(std::string_view text, Position start) : text_(text), at_(start.offset), line_(start.line) {}

  std::string_view text() const { return text_; }

  // Returns the next token. This never fails: a stray byte, or a comment or string with no end, is an Invalid
  // token.
  Token next();

  // Does the same in place. The parsers spend much of their time here, and this saves a copy.
  void read(Token& token);

 private:
  void read_uncommon(Token& token);
  char peek(size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }
  void skip_blanks();
  void skip_line();
  bool skip_block_comment();
  void skip_word();
  void skip_digits();
  TokenKind read_token();
  TokenKind read_dotted();
  TokenKind read_number();
  TokenKind read_string();
  TokenKind read_punctuation();

  std::string_view text_;
  size_t at_;
  uint32_t line_;
};

}  // namespace kernspect::ptx
