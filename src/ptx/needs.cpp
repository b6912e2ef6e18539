#include "ptx/needs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace kernspect::ptx {
namespace {

bool has_features_of(const Target& target, const Target& wanted) {
  if (wanted.suffix == TargetSuffix::Exact)
    return target.suffix == TargetSuffix::Exact && newer_name_of(target.number) == wanted.number;
  return target.suffix != TargetSuffix::None && newer_name_of(target.number) >= wanted.number &&
         are_one_family(target.number, wanted.number);
}

bool is_target_met(const Needs& needs, const Target& target) {
  if (needs.only_targets.empty()) return target.number >= needs.oldest_target;
  // We cannot say which features a GPU has that we have not heard of.
  if (find_architecture(target.number) == nullptr) return true;
  return std::ranges::any_of(needs.only_targets,
                             [&target](const Target& wanted) { return has_features_of(target, wanted); });
}

std::string describe_targets(const Needs& needs) {
  if (needs.only_targets.empty()) return fmt::format("sm_{} or newer", needs.oldest_target);
  std::vector<std::string> names;
  for (const Target& each : needs.only_targets) {
    names.push_back(to_string(Target{each.number, TargetSuffix::Exact}));
    if (each.suffix == TargetSuffix::Family) names.push_back(to_string(each));
  }
  return kernspect::join(names, " or ");
}

}  // namespace

bool Needs::is_met(const Target& target, PtxVersion version) const {
  const bool is_gone = is_withdrawn && target.number >= withdrawn_target && version >= withdrawn_version;
  return version >= oldest_version && !is_gone && is_target_met(*this, target);
}

std::string Needs::explain(const Target& target, PtxVersion version) const {
  if (!is_target_met(*this, target))
    return fmt::format("needs {}, but the module's .target is {}", describe_targets(*this),
                       to_string(target));
  if (version < oldest_version) {
    return fmt::format("needs PTX {} or newer, but the module's .version is {}", to_string(oldest_version),
                       to_string(version));
  }
  return fmt::format("was withdrawn in PTX {}{}", to_string(withdrawn_version),
                     withdrawn_target == 0 ? "" : fmt::format(" for sm_{} and newer", withdrawn_target));
}

Needs parse_needs(std::string_view text) {
  Needs needs;
  for (const std::string_view part : split(text, ' ')) {
    if (part.empty()) continue;
    const std::vector<std::string_view> halves = split(part.substr(1), '/');
    const auto number = static_cast<uint32_t>(parse_unsigned(halves.front()).value_or(0));
    const PtxVersion version = parse_ptx_version(halves.back()).value_or(PtxVersion{});
    if (part.front() == '~') {
      needs.is_withdrawn = true;
      needs.withdrawn_target = number;
      needs.withdrawn_version = version;
      continue;
    }
    needs.oldest_target = number;
    needs.oldest_version = version;
    if (number != 0) continue;
    for (const std::string_view name : split(halves.front(), ',')) {
      if (const std::optional<Target> target = parse_target(name)) needs.only_targets.push_back(*target);
    }
  }
  return needs;
}

}  // namespace kernspect::ptx
