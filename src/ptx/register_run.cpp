#include "ptx/register_run.hpp"

namespace kernspect::ptx {
namespace {

constexpr size_t kLookahead = Chunk::kSize;

bool ends_operand(char c) {
  return c == ',' || c == ';' || c == ']' || c == '}';
}

}  // namespace

Token read_register_run(std::string_view text, Position start, Scopes& scopes,
                        std::vector<Operand>& operands) {
  Token last;
  for (size_t at = start.offset; at + kLookahead <= text.size(); at += 2) {
    const NumberedName found = read_numbered_name(text.data() + at);
    if (found.name.empty() || !ends_operand(text[at + found.name.size()])) break;
    const uint32_t id = scopes.find_numbered_register(found);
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
