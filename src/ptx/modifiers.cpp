#include "ptx/modifiers.hpp"

#include <algorithm>
#include <array>

#include "base/name_map.hpp"
#include "base/text.hpp"

namespace kernspect::ptx {
namespace {

struct ModifierInfo {
  Modifier modifier;
  std::string_view word;
  ModifierGroup group;
};

constexpr auto kModifiers = std::to_array<ModifierInfo>({
#define MODIFIER(id, word, group) {Modifier::id, word, ModifierGroup::group},
#include "ptx/modifiers.def"
#undef MODIFIER
});

}  // namespace

bool Modifiers::take(ModifierGroup group) {
  static const auto kMembers = [] {
    std::array<Modifiers, static_cast<size_t>(ModifierGroup::Hint) + 1> members;
    for (const ModifierInfo& info : kModifiers) members[static_cast<size_t>(info.group)].add(info.modifier);
    return members;
  }();
  const auto taken = bits_ & kMembers[static_cast<size_t>(group)].bits_;
  bits_ ^= taken;
  return taken.any();
}

Modifier find_modifier(std::string_view name) {
  static const NameMap<Modifier> kByWord = [] {
    NameMap<Modifier> table;
    for (const ModifierInfo& info : kModifiers) table.add(info.word, info.modifier);
    return table;
  }();
  const Modifier* found = kByWord.find(name);
  return found == nullptr ? Modifier::Unknown : *found;
}

std::optional<MatrixShape> parse_matrix_shape(std::string_view name) {
  const size_t n_at = name.find('n');
  if (!name.starts_with(".m") || n_at == std::string_view::npos) return std::nullopt;
  const size_t k_at = std::min(name.find('k', n_at), name.size());
  const std::optional<uint64_t> m = parse_unsigned(name.substr(2, n_at - 2));
  const std::optional<uint64_t> n = parse_unsigned(name.substr(n_at + 1, k_at - n_at - 1));
  const std::optional<uint64_t> k = k_at == name.size() ? 0 : parse_unsigned(name.substr(k_at + 1));
  if (!m || !n || !k || std::max({*m, *n, *k}) > UINT16_MAX) return std::nullopt;
  return MatrixShape{static_cast<uint16_t>(*m), static_cast<uint16_t>(*n), static_cast<uint16_t>(*k)};
}

}  // namespace kernspect::ptx
