#include "cli/python_literal.hpp"

#include <cctype>

#include "base/text.hpp"

namespace kernspect {
namespace {

using Kind = PythonLiteral::Kind;

class LiteralParser {
 public:
  explicit LiteralParser(const ByteReader& in) : in_(in), text_(as_text(in.bytes())) {}

  PythonLiteral parse_all() {
    PythonLiteral literal = parse(0);
    skip_blanks();
    if (at_ != text_.size()) fail_expected("nothing more");
    return literal;
  }

 private:
  static constexpr size_t kDeepest = 64;

  [[noreturn]] void fail_expected(std::string_view what) const {
    const std::string found =
        at_ < text_.size() ? fmt::format("'{}'", printable(text_.substr(at_, 1))) : "its end";
    in_.fail(at_, "expected {} in the .npy header, but found {}", what, found);
  }

  char peek() const { return at_ < text_.size() ? text_[at_] : '\0'; }
  void skip_blanks() { at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size()); }

  bool accept(char symbol) {
    skip_blanks();
    if (peek() != symbol) return false;
    ++at_;
    return true;
  }

  PythonLiteral parse(size_t depth) {
    if (depth > kDeepest) in_.fail(at_, "the .npy header is nested more than {} deep", kDeepest);
    skip_blanks();
    if (text_.substr(at_).starts_with("u'")) ++at_;  // from Python 2
    const size_t start = at_;
    PythonLiteral literal;
    if (accept('(')) {
      literal = parse_items(Kind::Tuple, ')', depth);
    } else if (accept('[')) {
      literal = parse_items(Kind::List, ']', depth);
    } else if (accept('{')) {
      literal = parse_items(Kind::Dict, '}', depth);
    } else if (peek() == '\'' || peek() == '"') {
      literal.kind = Kind::String;
      skip_string();
    } else {
      while (std::isalnum(static_cast<unsigned char>(peek())) != 0) ++at_;
      if (at_ == start) fail_expected("a value");
    }
    literal.text = text_.substr(start, at_ - start);
    return literal;
  }

  PythonLiteral parse_items(Kind kind, char closing, size_t depth) {
    PythonLiteral group{.kind = kind};
    while (!accept(closing)) {
      group.items.push_back(parse(depth + 1));
      if (kind == Kind::Dict) {
        if (!accept(':')) fail_expected("':'");
        group.items.push_back(parse(depth + 1));
      }
      if (!accept(',') && peek() != closing) fail_expected(fmt::format("',' or '{}'", closing));
    }
    return group;
  }

  void skip_string() {
    const char quote = text_[at_++];
    while (at_ < text_.size() && text_[at_] != quote) at_ += text_[at_] == '\\' ? 2 : 1;
    at_ = std::min(at_, text_.size());
    if (!accept(quote)) fail_expected("the end of the string");
  }

  const ByteReader& in_;
  std::string_view text_;
  size_t at_ = 0;
};

}  // namespace

PythonLiteral parse_python_literal(const ByteReader& in) {
  return LiteralParser(in).parse_all();
}

}  // namespace kernspect
