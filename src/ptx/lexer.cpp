#include "ptx/lexer.hpp"

#include <algorithm>
#include <array>

namespace kernspect::ptx {
namespace {

constexpr bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

constexpr std::array<bool, 256> kWordCharacters = [] {
  std::array<bool, 256> table{};
  for (int c = 0; c < 128; ++c) {
    const bool is_letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    table[c] = is_letter || is_digit(static_cast<char>(c)) || c == '_' || c == '$';
  }
  return table;
}();

bool is_word(char c) {
  return kWordCharacters[static_cast<uint8_t>(c)];
}

}  // namespace

Token Lexer::next() {
  skip_blanks();
  const size_t start = at_;
  const Position position{static_cast<uint32_t>(start), line_};
  const TokenKind kind = read_token();
  return {kind, position, std::string_view(text_.data() + start, at_ - start)};
}

void Lexer::skip_blanks() {
  while (true) {
    const char c = peek();
    if (c == ' ' || (c >= '\t' && c <= '\r')) {
      line_ += c == '\n' ? 1 : 0;
      ++at_;
    } else if (c == '/' && peek(1) == '/') {
      skip_line();
    } else if (c == '#') {
      // The C preprocessor leaves line markers, which ptxas skips. Other directives are errors.
      const std::string_view rest =
          text_.substr(std::min(text_.find_first_not_of(" \t", at_ + 1), text_.size()));
      if (rest.empty() || !(is_digit(rest[0]) || rest.starts_with("line"))) return;
      skip_line();
    } else if (c != '/' || peek(1) != '*' || !skip_block_comment()) {
      return;
    }
  }
}

void Lexer::skip_line() {
  at_ = std::min(text_.find('\n', at_), text_.size());
}

bool Lexer::skip_block_comment() {
  const size_t end = text_.find("*/", at_ + 2);
  if (end == std::string_view::npos) return false;
  line_ += static_cast<uint32_t>(std::ranges::count(text_.substr(at_, end - at_), '\n'));
  at_ = end + 2;
  return true;
}

void Lexer::skip_word() {
  while (is_word(peek())) ++at_;
}

void Lexer::skip_digits() {
  while (is_digit(peek())) ++at_;
}

TokenKind Lexer::read_token() {
  if (at_ >= text_.size()) return TokenKind::End;
  const char c = peek();
  if (is_digit(c)) return read_number();
  if (is_word(c) || (c == '%' && is_word(peek(1)))) {
    ++at_;
    skip_word();
    return TokenKind::Identifier;
  }
  if (c == '.' && is_word(peek(1))) return read_dotted();
  if (c == '"') return read_string();
  return read_punctuation();
}

// `.global`, `.shared::cta` and `.2d` are directives, but `.5` and `.5e3` are numbers.
TokenKind Lexer::read_dotted() {
  const size_t start = at_;
  if (is_digit(peek(1))) {
    if (read_number() == TokenKind::Float) return TokenKind::Float;
  }
  at_ = start + 1;
  skip_word();
  while (peek() == ':' && peek(1) == ':' && is_word(peek(2))) {
    at_ += 2;
    skip_word();
  }
  return TokenKind::Directive;
}

// Whatever runs on from the digits stays in the token, for the parser to accept or refuse.
TokenKind Lexer::read_number() {
  const char radix = static_cast<char>(peek(1) | 0x20);
  if (peek() == '0' && (radix == 'f' || radix == 'd')) {
    skip_word();
    return TokenKind::Float;
  }
  bool is_float = false;
  skip_digits();
  if (peek() == '.') {
    is_float = true;
    ++at_;
    skip_digits();
  }
  const size_t sign = peek(1) == '+' || peek(1) == '-' ? 1 : 0;
  if ((peek() == 'e' || peek() == 'E') && is_digit(peek(1 + sign))) {
    is_float = true;
    at_ += 1 + sign;
    skip_digits();
  }
  if (!is_word(peek())) return is_float ? TokenKind::Float : TokenKind::Integer;
  skip_word();
  return TokenKind::Integer;
}

TokenKind Lexer::read_string() {
  // ptxas knows no escapes: a Windows path may end in a backslash.
  const size_t end = text_.find('"', at_ + 1);
  if (end == std::string_view::npos) {
    skip_line();
    return TokenKind::Invalid;
  }
  line_ += static_cast<uint32_t>(std::ranges::count(text_.substr(at_, end - at_), '\n'));
  at_ = end + 1;
  return TokenKind::String;
}

TokenKind Lexer::read_punctuation() {
  const char c = text_[at_++];
  const char following = peek();
  switch (c) {
    case '/':
      if (following != '*') return TokenKind::Punctuation;
      at_ = text_.size();
      return TokenKind::Invalid;
    case '<':
    case '>':
      if (following == c || following == '=') ++at_;
      return TokenKind::Punctuation;
    case '=':
    case '!':
      if (following == '=') ++at_;
      return TokenKind::Punctuation;
    case '&':
    case '|':
      if (following == c) ++at_;
      return TokenKind::Punctuation;
    case ',':
    case ';':
    case ':':
    case '(':
    case ')':
    case '[':
    case ']':
    case '{':
    case '}':
    case '@':
    case '+':
    case '-':
    case '*':
    case '%':
    case '^':
    case '~':
    case '?': return TokenKind::Punctuation;
    default: return TokenKind::Invalid;
  }
}

}  // namespace kernspect::ptx
