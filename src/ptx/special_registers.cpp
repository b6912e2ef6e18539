#include "ptx/special_registers.hpp"

#include "base/text.hpp"

namespace kernspect::ptx {
namespace {

const std::vector<SpecialInfo>& special_table() {
  static const std::vector<SpecialInfo> kTable = {
#define SPECIAL(id, name, type, needs) {name, Type::type, parse_needs(needs)},
#include "ptx/special_registers.def"
#undef SPECIAL
  };
  return kTable;
}

// Returns the number that `name` has where `pattern` has its `#`, or nothing if the rest does not match.
std::optional<uint64_t> number_in(std::string_view name, std::string_view pattern) {
  const size_t mark = pattern.find('#');
  if (mark == std::string_view::npos || name.size() < pattern.size()) return std::nullopt;
  if (!name.starts_with(pattern.substr(0, mark)) || !name.ends_with(pattern.substr(mark + 1)))
    return std::nullopt;
  return parse_unsigned(name.substr(mark, name.size() - pattern.size() + 1));
}

}  // namespace

const SpecialInfo& info_of(Special special) {
  return special_table()[static_cast<size_t>(special)];
}

std::optional<NamedSpecial> find_special(std::string_view name) {
  constexpr uint64_t kEnvironmentRegisters = 32;
  constexpr uint64_t kCounters = 8;
  if (!name.starts_with('%')) return std::nullopt;
  for (size_t i = 0; i < special_table().size(); ++i) {
    const auto special = static_cast<Special>(i);
    if (name == info_of(special).name) return NamedSpecial{special};
    const std::optional<uint64_t> number = number_in(name, info_of(special).name);
    if (number && *number < (special == Special::Environment ? kEnvironmentRegisters : kCounters))
      return NamedSpecial{special, static_cast<uint32_t>(*number)};
  }
  return std::nullopt;
}

}  // namespace kernspect::ptx
