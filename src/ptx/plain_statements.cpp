#include "ptx/plain_statements.hpp"

#include "ptx/characters.hpp"

namespace kernspect::ptx {
namespace {

constexpr size_t kNotPlain = std::string_view::npos;

// Where the dotted words end. The scan has to see a call, and a `.entry` or `.func` that is out of place.
size_t skip_opcode(std::string_view text, size_t start) {
  if (!is_letter(text[start]) || text.substr(start).starts_with("call")) return kNotPlain;
  const size_t first_dot = end_of_word(text, start);
  size_t at = first_dot;
  for (; at + 1 < text.size() && text[at] == '.'; at = end_of_word(text, at + 1)) {
    const std::string_view rest = text.substr(at);
    if (!is_letter(rest[1]) || rest.starts_with(".entry") || rest.starts_with(".func")) return kNotPlain;
  }
  return at == first_dot ? kNotPlain : at;
}

// Where a guard such as `@!%p1 ` ends, or `at` if there is none.
size_t skip_guard(std::string_view text, size_t at) {
  const std::string_view rest = text.substr(at);
  if (!rest.starts_with("@%") && !rest.starts_with("@!%")) return at;
  const size_t end = end_of_word(text, at + rest.find('%') + 1);
  return end + 1 < text.size() && text[end] == ' ' ? end + 1 : at;
}

// Where the registers, numbers and separators end.
size_t skip_values(std::string_view text, size_t at) {
  for (uint32_t follows_separator = 1; at + Chunk::kSize <= text.size(); at += Chunk::kSize) {
    const Chunk chunk(text.data() + at);
    const uint32_t separators = chunk.any_of<' ', '\t', ',', '[', ']', '+', '-'>();
    const uint32_t words = chunk.word_characters();
    const uint32_t names = words & ~chunk.digits() & (separators << 1 | follows_separator);
    const uint32_t plain = (separators | words | chunk.any_of<'%'>()) & ~names;
    const auto length = static_cast<size_t>(std::countr_zero(~plain));
    if (length < Chunk::kSize) return at + length;
    follows_separator = separators >> (Chunk::kSize - 1);
  }
  return kNotPlain;
}

// Where the `;` is. A brace must be that of a vector.
size_t skip_operands(std::string_view text, size_t at) {
  for (bool is_in_vector = false;; is_in_vector = !is_in_vector, ++at) {
    at = skip_values(text, at);
    if (at == kNotPlain) return at;
    if (text[at] == ';' && !is_in_vector) return at;
    if (text[at] != (is_in_vector ? '}' : '{')) return kNotPlain;
  }
}

}  // namespace

std::optional<Token> end_of_plain_statements(std::string_view text, Position start) {
  std::optional<Position> last;
  uint32_t line = start.line;
  for (size_t at = start.offset; at < text.size();) {
    at = skip_opcode(text, skip_guard(text, at));
    if (at != kNotPlain) at = skip_operands(text, at);
    if (at == kNotPlain) break;
    last = {static_cast<uint32_t>(at), line};
    for (++at; at < text.size() && is_blank(text[at]); ++at) line += text[at] == '\n' ? 1 : 0;
  }
  if (!last) return std::nullopt;
  return Token{TokenKind::Punctuation, ';', *last, text.substr(last->offset, 1)};
}

}  // namespace kernspect::ptx
