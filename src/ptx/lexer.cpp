#include "ptx/lexer.hpp"

#include <algorithm>

#include "ptx/characters.hpp"

namespace kernspect::ptx {

Token Lexer::next() {
  Token token;
  read(token);
  return token;
}

// Three tokens in four are a name or a separator with at most one blank before it, so those have a fast path.
void Lexer::read(Token& token) {
  size_t at = at_;
  if (at + 2 >= text_.size()) return read_uncommon(token);
  const char* text = text_.data();
  line_ += text[at] == '\n' ? 1 : 0;
  at += text[at] == ' ' || text[at] == '\n' ? 1 : 0;
  const char c = text[at];
  const Position position{static_cast<uint32_t>(at), line_};
  if (c == ',' || c == ';' || c == '[' || c == ']' || c == '{' || c == '}') {
    at_ = at + 1;
    token = {TokenKind::Punctuation, c, position, {text + at, 1}};
  } else if (c == '%' ? is_word(text[at + 1]) : is_letter(c)) {
    at_ = end_of_word(text_, at + 1);
    token = {TokenKind::Identifier, '\0', position, {text + at, at_ - at}};
  } else {
    at_ = at;
    read_uncommon(token);
  }
}

[[gnu::noinline]] void Lexer::read_uncommon(Token& token) {
  skip_blanks();
  const size_t start = at_;
  token.position = {static_cast<uint32_t>(start), line_};
  token.kind = read_token();
  token.text = {text_.data() + start, at_ - start};
  token.symbol = token.kind == TokenKind::Punctuation && at_ == start + 1 ? text_[start] : '\0';
}

void Lexer::skip_blanks() {
  while (true) {
    const char c = peek();
    if (is_blank(c)) {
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
  at_ = end_of_word(text_, at_);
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
