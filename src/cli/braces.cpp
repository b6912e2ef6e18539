#include "cli/braces.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace kernspect::cli {
namespace {

constexpr std::string_view kSpaces = " \t\r\n";

bool is_of_name(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || static_cast<unsigned char>(c) >= 0x80 ||
         std::string_view("_$.[]+").find(c) != std::string_view::npos;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  Braced parse() {
    Braced whole;
    read_value(whole, 0);
    if (peek() != '\0') fail("nothing may follow the last '}'");
    return whole;
  }

 private:
  [[noreturn]] void fail(std::string_view problem) const {
    constexpr size_t kShown = 32;
    const size_t start = at_ - std::min(at_, kShown);
    throw Error(ErrorCode::InvalidArgument, {}, "in a struct, at character {}, after '{}{}': {}", at_ + 1,
                start == 0 ? "" : "...", printable(text_.substr(start, at_ - start)), problem);
  }

  // The next character that is no space, or NUL at the end.
  char peek() {
    at_ = std::min(text_.find_first_not_of(kSpaces, at_), text_.size());
    return at_ < text_.size() ? text_[at_] : '\0';
  }

  void read_value(Braced& value, uint32_t depth) {
    const char first = peek();
    if (first == '{') return read_members(value, depth);
    if (first == '"' || first == '\'') return read_quoted(value);
    const size_t start = at_;
    at_ = end_of_word();
    value.text = text_.substr(start, at_ - start);
    value.text.erase(value.text.find_last_not_of(kSpaces) + 1);
    if (value.text.empty()) fail("expected a value");
  }

  void read_members(Braced& list, uint32_t depth) {
    if (depth == limits::kTypeDepth) fail(fmt::format("braces may be nested at most {} deep", depth));
    list.is_list = true;
    for (++at_; peek() != '}';) {
      if (peek() == '\0') fail("a '{' is never closed");
      Braced& member = list.members.emplace_back();
      member.name = read_name();
      read_value(member, depth + 1);
      if (peek() == ',') {
        ++at_;
      } else if (peek() != '}' && peek() != '\0') {
        fail("expected ',' or '}'");
      }
    }
    ++at_;
  }

  void read_quoted(Braced& value) {
    const size_t end = text_.find(text_[at_], at_ + 1);
    if (end == text_.npos) fail("a quote is never closed");
    value.text = text_.substr(at_ + 1, end - at_ - 1);
    value.is_quoted = true;
    at_ = end + 1;
  }

  // A comma within brackets belongs to a shape, as in f32[8,4].
  size_t end_of_word() const {
    bool is_in_shape = false;
    size_t end = at_;
    for (; end < text_.size() && text_[end] != '{' && text_[end] != '}'; ++end) {
      if (text_[end] == ',' && !is_in_shape) break;
      if (text_[end] == '[' || text_[end] == ']') is_in_shape = text_[end] == '[';
    }
    return end;
  }

  std::string read_name() {
    const size_t start = at_;
    const std::string word(trim(text_.substr(start, end_of_word() - start)));
    while (at_ < text_.size() && is_of_name(text_[at_])) ++at_;
    const std::string_view name = text_.substr(start, at_ - start);
    const bool is_named = !name.empty() && peek() == '=' && !file_exists(word);
    at_ = is_named ? at_ + 1 : start;
    return std::string(is_named ? name : "");
  }

  std::string_view text_;
  size_t at_ = 0;
};

}  // namespace

bool is_braced(const std::string& text) {
  const size_t first = text.find_first_not_of(kSpaces);
  return first != text.npos && text[first] == '{' && !file_exists(text);
}

Braced parse_braces(const std::string& text) {
  return Parser(text).parse();
}

}  // namespace kernspect::cli
