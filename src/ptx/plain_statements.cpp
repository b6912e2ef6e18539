#include "ptx/plain_statements.hpp"

#include "ptx/characters.hpp"

namespace kernspect::ptx {
namespace {

// Each skip function returns the offset that it has reached, or this if the statement is not plain.
constexpr size_t kNotPlain = std::string_view::npos;

// Skips the dotted words. It gives up at a call, and at what may be a misplaced `.entry` or `.func`, since
// the scan must see those.
size_t skip_opcode(std::string_view text, size_t start) {
  if (!is_letter(text[start]) || text.substr(start).starts_with("call")) return kNotPlain;
  uint32_t all_dots = 0;
  for (size_t at = start; at + Chunk::kSize + 2 <= text.size(); at += Chunk::kSize) {
    const Chunk chunk(text.data() + at);
    const Chunk second(text.data() + at + 1);
    const Chunk third(text.data() + at + 2);
    const auto length = static_cast<size_t>(std::countr_one(chunk.word_characters() | chunk.any_of<'.'>()));
    const uint32_t dots = chunk.any_of<'.'>() & ((1U << length) - 1);
    const uint32_t may_be_function = second.any_of<'e', 'f'>() & third.any_of<'n', 'u'>();
    if ((dots & (may_be_function | second.digits() | ~second.word_characters())) != 0) return kNotPlain;
    all_dots |= dots;
    if (length < Chunk::kSize) return all_dots != 0 ? at + length : kNotPlain;
  }
  return kNotPlain;
}

// Skips a guard such as `@!%p1 `, if there is one.
size_t skip_guard(std::string_view text, size_t at) {
  const std::string_view rest = text.substr(at);
  if (!rest.starts_with("@%") && !rest.starts_with("@!%")) return at;
  const size_t end = end_of_word(text, at + rest.find('%') + 1);
  return end + 1 < text.size() && text[end] == ' ' ? end + 1 : at;
}

// Skips registers, numbers and separators, and stops at a word that could be a symbol.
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

// Skips to the `;`. The only braces that it passes are those of vectors.
size_t skip_operands(std::string_view text, size_t at) {
  for (bool is_in_vector = false;; is_in_vector = !is_in_vector, ++at) {
    at = skip_values(text, at);
    if (at == kNotPlain) return at;
    if (text[at] == ';' && !is_in_vector) return at;
    if (text[at] != (is_in_vector ? '}' : '{')) return kNotPlain;
  }
}

// Skips to the `:` of a compiler's label, or to the `;` of a branch to one.
size_t skip_label_or_branch(std::string_view text, size_t at) {
  const std::string_view rest = text.substr(at);
  const bool is_branch = rest.starts_with("bra ") || rest.starts_with("bra.uni ");
  const size_t name = is_branch ? text.find_first_not_of(" \t", at + rest.find(' ')) : at;
  if (name == kNotPlain || !is_compilers_label(text.substr(name))) return kNotPlain;
  const size_t end = end_of_word(text, name);
  return end < text.size() && text[end] == (is_branch ? ';' : ':') ? end : kNotPlain;
}

size_t skip_statement(std::string_view text, size_t start) {
  const size_t at = skip_guard(text, start);
  if (text[at] == '$' || text.substr(at).starts_with("bra")) return skip_label_or_branch(text, at);
  const size_t operands = skip_opcode(text, at);
  return operands == kNotPlain ? kNotPlain : skip_operands(text, operands);
}

}  // namespace

std::optional<Token> end_of_plain_statements(std::string_view text, Position start) {
  std::optional<Position> last;
  uint32_t line = start.line;
  for (size_t at = start.offset; at < text.size();) {
    at = skip_statement(text, at);
    if (at == kNotPlain) break;
    last = {static_cast<uint32_t>(at), line};
    for (++at; at < text.size() && is_blank(text[at]); ++at) line += text[at] == '\n' ? 1 : 0;
  }
  if (!last) return std::nullopt;
  return Token{TokenKind::Punctuation, text[last->offset], *last, text.substr(last->offset, 1)};
}

}  // namespace kernspect::ptx
