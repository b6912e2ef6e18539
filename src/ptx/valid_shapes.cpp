#include "ptx/valid_shapes.hpp"

#include "ptx/characters.hpp"
#include "ptx/register_run.hpp"

namespace kernspect::ptx {
namespace {

constexpr size_t kLongestNumber = 18;
constexpr size_t kLongestOpcode = 32;
constexpr uint8_t kFirstTypeCode = 128;

// Returns the length of a number that is sure to parse, which is a short decimal one or the bits of an f32.
// For any other it returns 0.
size_t plain_number_length(const char* text) {
  size_t size = 1;
  if (text[0] == '0' && text[1] == 'f') {
    for (size = 2; size < 10; ++size) {
      if (!is_digit(text[size]) && (text[size] < 'A' || text[size] > 'F')) return 0;
    }
  } else if (text[0] != '0') {
    while (size < kLongestNumber && is_digit(text[size])) ++size;
  }
  return is_word(text[size]) ? 0 : size;
}

bool is_plain_punctuation(char c) {
  return c == ' ' || c == '\t' || c == '[' || c == ']' || c == '{' || c == '}' || c == '+' || c == '-' ||
         c == '@' || c == '!';
}

}  // namespace

size_t ValidShapes::read_shape(std::string_view text, size_t start, Scopes& scopes) {
  if (start + kLongest + kLongestOpcode > text.size()) return 0;
  char* out = shape_.data();
  bool has_opcode = false;
  // Whether this operand has had a number. One with two has no shape, since they could add up to zero, which
  // matters to the check.
  bool has_number = false;
  for (size_t at = start; at < start + kLongest;) {
    const char c = text[at];
    if (c == '%') {
      const NumberedName name = read_numbered_name(&text[at]);
      const Type type = name.name.empty() ? Type::None : scopes.type_of_numbered_register(name);
      if (type == Type::None) return 0;
      *out++ = static_cast<char>(kFirstTypeCode + static_cast<uint8_t>(type));
      at += name.name.size();
      if (text[at] != ',' || text[at + 1] != ' ') continue;
      *out++ = ',';
      *out++ = ' ';
      at += 2;
      has_number = false;
    } else if (c == ';') {
      shape_size_ = static_cast<size_t>(out - shape_.data());
      return at;
    } else if (!has_opcode && is_letter(c)) {
      const size_t size = end_of_word<true>(text, at) - at;
      if (size > kLongestOpcode) return 0;
      std::memcpy(out, &text[at], kLongestOpcode);
      out += size;
      at += size;
      has_opcode = true;
    } else if (is_digit(c)) {
      const size_t size = plain_number_length(&text[at]);
      if (size == 0 || std::exchange(has_number, true)) return 0;
      *out++ = '#';
      const char zero_or_float = size == 1 ? '0' : 'f';
      *out++ = c == '0' ? zero_or_float : '1';
      at += size;
    } else if (c == ',' || is_plain_punctuation(c)) {
      has_number &= c != ',';
      *out++ = text[at++];
    } else {
      return 0;
    }
  }
  return 0;
}

ValidShapes::Run ValidShapes::pass_over(std::string_view text, Position start, Scopes& scopes) {
  Run run;
  Position last;
  uint32_t line = start.line;
  for (size_t at = start.offset;; ++run.count) {
    unknown_end_ = read_shape(text, at, scopes);
    if (unknown_end_ == 0 || known_.find({shape_.data(), shape_size_}) == nullptr) break;
    last = {static_cast<uint32_t>(unknown_end_), line};
    for (at = unknown_end_ + 1; at < text.size() && is_blank(text[at]); ++at)
      line += text[at] == '\n' ? 1 : 0;
  }
  run.last = {TokenKind::Punctuation, ';', last, text.substr(last.offset, 1)};
  return run;
}

void ValidShapes::learn(uint32_t end) {
  if (end == std::exchange(unknown_end_, 0))
    known_.add(texts_.emplace_back(shape_.data(), shape_size_), true);
}

}  // namespace kernspect::ptx
