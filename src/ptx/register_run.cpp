#include "ptx/register_run.hpp"

#include "ptx/characters.hpp"

namespace kernspect::ptx {
namespace {

constexpr size_t kLongestPrefix = 4;
constexpr size_t kMostDigits = 9;
constexpr size_t kLookahead = kLongestPrefix + kMostDigits + 2;

// Has no name unless `text` starts with one like `%rd12`, with no leading zero, that ends an operand.
// Requires: kLookahead characters may be read.
NumberedName read_numbered_name(const char* text) {
  if (text[0] != '%') return {};
  NumberedName result;
  size_t size = 1;
  for (; size < kLongestPrefix && is_letter(text[size]); ++size)
    result.letters = result.letters << 8 | text[size];
  result.prefix_size = static_cast<uint32_t>(size);
  for (; size < result.prefix_size + kMostDigits && is_digit(text[size]); ++size)
    result.number = result.number * 10 + (text[size] - '0');
  const size_t digits = size - result.prefix_size;
  const bool ends = text[size] == ',' || text[size] == ';' || text[size] == ']' || text[size] == '}';
  if (ends && digits > 0 && (digits == 1 || text[result.prefix_size] != '0')) result.name = {text, size};
  return result;
}

}  // namespace

Token read_register_run(std::string_view text, Position start, Scopes& scopes,
                        std::vector<Operand>& operands) {
  Token last;
  for (size_t at = start.offset; at + kLookahead <= text.size(); at += 2) {
    const NumberedName found = read_numbered_name(text.data() + at);
    const uint32_t id = found.name.empty() ? Scopes::kNoRegister : scopes.find_numbered_register(found);
    if (id == Scopes::kNoRegister) break;
    const Position position{static_cast<uint32_t>(at), start.line};
    last = {.kind = TokenKind::Identifier, .position = position, .text = found.name};
    Operand& operand = operands.emplace_back();
    operand.kind = OperandKind::Register;
    operand.id = id;
    operand.position = position;
    at += found.name.size();
    if (text[at] != ',' || text[at + 1] != ' ') break;
  }
  return last;
}

}  // namespace kernspect::ptx
