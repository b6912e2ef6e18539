#include "ptx/opcodes.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/text.hpp"

namespace kernspect::ptx {
namespace {

void read_operand_rules(std::string_view signature, OpcodeInfo& info) {
  constexpr std::string_view kRoleLetters = "dslhrwma";  // in the order of Role
  for (const std::string_view word : split(signature, ' ')) {
    if (word == "*") info.takes_more = true;
    if (word.size() < 2) continue;
    info.operands.push_back({.role = static_cast<Role>(kRoleLetters.find(word[0])), .type = word[1]});
  }
}

OpcodeInfo complete(OpcodeInfo info, std::string_view signature) {
  read_operand_rules(signature, info);
  for (size_t dot = info.name.find('.'); dot != std::string_view::npos;) {
    const size_t next = info.name.find('.', dot + 1);
    info.words.push_back(info.name.substr(dot, next - dot));
    dot = next;
  }
  return info;
}

using OpcodeIndex = std::unordered_map<std::string_view, std::vector<const OpcodeInfo*>>;

OpcodeIndex index_by_first_word() {
  OpcodeIndex index;
  for (const OpcodeInfo& info : opcode_table())
    index[info.name.substr(0, info.name.find('.'))].push_back(&info);
  for (auto& [word, candidates] : index) {
    std::ranges::stable_sort(candidates, std::greater(),
                             [](const OpcodeInfo* info) { return info->words.size(); });
  }
  return index;
}

}  // namespace

std::span<const OpcodeInfo> opcode_table() {
  static const std::vector<OpcodeInfo> kTable = {
#define OPCODE(id, name, operands, effect, family) \
  complete({Opcode::id, name, Effect::effect, Family::family}, operands),
#include "ptx/opcodes.def"
#undef OPCODE
  };
  return kTable;
}

Opcode match_opcode(std::string_view first, std::vector<std::string_view>& words) {
  static const OpcodeIndex kIndex = index_by_first_word();
  const auto candidates = kIndex.find(first);
  if (candidates == kIndex.end()) return Opcode::Unknown;
  const auto is_present = [&words](std::string_view word) {
    return std::ranges::find(words, word) != words.end();
  };
  for (const OpcodeInfo* info : candidates->second) {
    if (!std::ranges::all_of(info->words, is_present)) continue;
    for (const std::string_view word : info->words) words.erase(std::ranges::find(words, word));
    return info->opcode;
  }
  return Opcode::Unknown;
}

bool is_in_some_name(std::string_view word) {
  return std::ranges::any_of(opcode_table(), [word](const OpcodeInfo& info) {
    return info.name.substr(0, info.name.find('.')) == word || std::ranges::count(info.words, word) > 0;
  });
}

}  // namespace kernspect::ptx
